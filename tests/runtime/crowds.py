"""Simulated projects for the service's tests."""

from itertools import zip_longest

from streamer.core.events import Refresh
from streamer.simulate.crowd import simulate

SCALES = ("nominal", "ordinal", "numeric")  # as names of projects, they hash to 3 of 4 partitions


def crowd(project="pets", scale="nominal", items=300, seed=1):
    """Return a project's events, with spammers and gold, ending with a refresh."""
    made = simulate(seed, items=items, workers=20, scale=scale, gold_share=0.05, project=project)
    return [*made.events, Refresh(project=project)]


def mixed(items=300):
    """Return the events of one project on each scale, interleaved."""
    projects = [crowd(scale, scale, items) for scale in SCALES]
    return [event for turn in zip_longest(*projects) for event in turn if event]


def cut(events, parts):
    """Return the events in so many runs of equal length."""
    return [events[n * len(events) // parts : (n + 1) * len(events) // parts] for n in range(parts)]
