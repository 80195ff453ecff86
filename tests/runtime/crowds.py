"""Simulated projects for the service's tests."""

from itertools import zip_longest
from typing import get_args

from msgspec.structs import replace

from streamer.core.api.events import (
    Guideline,
    Item,
    Label,
    Refresh,
    Reject,
    Ruling,
    SetPolicy,
    UpdatePolicy,
)
from streamer.core.api.policy import Scale
from streamer.simulate.crowd import simulate

SCALES = ("nominal", "ordinal", "numeric")  # as names of projects, they hash to 3 of 4 partitions
OTHER_SCALES = [scale for scale in get_args(Scale) if scale not in SCALES]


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


def mixed(items=150):
    """Return the events of one project on each scale and one with many views, interleaved."""
    projects = [crowd(scale, scale, items) for scale in SCALES]
    return interleaved(*projects, many_views(items=items // 3))


def other_kinds(items=20):
    """Return a project on each further scale, a reviewed one, and one with a ring and a model."""
    ring = simulate(1, items=10 * items, workers=18, ring=0.3, project="ring").events
    model = [
        replace(label, worker="prompt", worker_kind="model", worker_group="a-model")
        for label in ring[::10]
        if type(label) is Label
    ]
    projects = (crowd(scale, scale, items) for scale in OTHER_SCALES)
    return evenly(*projects, reviewed(3 * items), [*evenly(ring, model), Refresh(project="ring")])


def reviewed(items=40):
    """Return a project of rated systems, with teams, an entry test, checks and a new guideline."""
    own = {"project": "reviewed"}
    made = simulate(1, items=items, workers=8, overlap=2, scale="ordinal", gold_share=0.2, **own)
    settings = {"qualify": {"gold": 3, "accuracy": 0.5}, "stopping": {"overlap_share": 0.1}}
    events = [made.events[0], UpdatePolicy(settings, **own)]
    events += (Item(i, text=f"On {i}.", system=f"s{int(i[5:]) % 3}", **own) for i, _ in made.truth)
    for n, event in enumerate(made.events[1:]):
        if type(event) is not Label:
            events.append(event)
            continue
        events.append(replace(event, team=f"team-{int(event.worker[1:]) % 2}"))
        truth, check = made.truth[event.item, ""], {"by": "ann", "random": True} | own
        if n % 7 == 0:
            events.append(Ruling(event.item, truth, **check))
        elif n % 3 == 0 and event.label != truth:
            events.append(Reject(event.item, event.worker, reason="Too far off.", **check))
    events.insert(len(events) * 3 // 4, Guideline("v2", "Stricter.", **own))
    return [*events, Refresh(**own)]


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
