"""Simulated projects for the service's tests."""

from itertools import zip_longest

from msgspec.structs import replace

from streamer.core.api.events import Label, Refresh, SetPolicy
from streamer.simulate.crowd import simulate

SCALES = ("nominal", "ordinal", "numeric")  # as names of projects, they hash to 3 of 4 partitions


def crowd(project="pets", scale="nominal", items=300, seed=1):
    """Return a project's events, with spammers and gold, ending with a refresh."""
    made = simulate(seed, items=items, workers=20, scale=scale, gold_share=0.05, project=project)
    return [*made.events, Refresh(project=project)]


def many_views(project="views", items=100):
    """Return the events of a project that has a view on each scale."""
    policy = SetPolicy({"views": {scale: {"scale": scale} for scale in SCALES}}, project=project)
    size = {"items": items, "workers": 10, "gold_share": 0.05, "project": project}
    views = [simulate(1, scale=scale, views=[scale], **size).events for scale in SCALES]
    events = [event for event in interleaved(*views) if type(event) is not SetPolicy]
    return [policy, *events, Refresh(project=project)]


def mixed(items=300):
    """Return the events of one project on each scale and one with many views, interleaved."""
    projects = [crowd(scale, scale, items) for scale in SCALES]
    return interleaved(*projects, many_views(items=items // 3))


def other_kinds(items=20):
    """Return a project on each further scale, and one with a ring and a model, interleaved."""
    ring = simulate(1, items=10 * items, workers=18, ring=0.3, project="ring").events
    model = [
        replace(label, worker="prompt", worker_kind="model", worker_group="a-model")
        for label in ring[::10]
        if type(label) is Label
    ]
    projects = (crowd(scale, scale, items) for scale in ("tags", "spans", "boxes", "pair"))
    return evenly(*projects, [*evenly(ring, model), Refresh(project="ring")])


def evenly(*runs):
    """Return the runs' events, with each run spread over the whole length."""
    placed = ((n / len(run), event) for run in runs for n, event in enumerate(run, 1))
    return [event for _, event in sorted(placed, key=lambda each: each[0])]


def interleaved(*runs):
    """Return one event from each run in turn."""
    return [event for turn in zip_longest(*runs) for event in turn if event]


def cut(events, parts):
    """Return the events in so many runs of equal length."""
    return [events[n * len(events) // parts : (n + 1) * len(events) // parts] for n in range(parts)]
