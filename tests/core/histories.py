"""A crowd's labels with every other kind of event thrown in, good and bad."""

from random import Random

from msgspec.structs import replace

from streamer import (
    DeleteProject,
    Erase,
    Gold,
    Guideline,
    Item,
    Label,
    Override,
    Prior,
    Refresh,
    Reject,
    Retract,
    Ruling,
    SetPolicy,
    UpdatePolicy,
)
from streamer.core.api.events import DeclareView, Dropped
from streamer.core.kinds.registry import KINDS
from streamer.simulate.crowd import simulate

METHODS = {"nominal": "dawid-skene", "ordinal": "itsc-td", "numeric": "median"}
SCALES = tuple(KINDS)


def history(seed, scale, classes=3, items=120, oddities=0.08):
    random = Random(seed)
    items = items if scale in METHODS else items // 3  # the other kinds are slower
    oddities *= 1 if scale in METHODS else 2
    crowd = simulate(
        random.randrange(10**6),
        items=items,
        workers=random.choice([8, 14, 45]),
        overlap=random.choice([3, 5, 5, 40]),
        scale=scale,
        classes=classes,
        views=random.choice([1, 1, 2]),
        spammers=0.3,
        ring=random.choice([0, 0, 0.25]),
        gold_share=random.choice([0, 0.2]),
    )
    events, labels = [], []
    for number, event in enumerate(crowd.events[: items * 8]):
        if type(event) is Label:
            event = replace(event, id=f"l{number}") if number % 2 else event
            labels.append(event)
        events.append(event)
        if labels and random.random() < oddities:
            events.append(_oddity(random, random.choice(labels), random.choice(labels), scale))
    return [*events, Refresh()]


def _oddity(random, old, other, scale):
    if random.random() < 0.004:
        return DeleteProject()
    later = old.time + random.choice([-5, 0, 1e5])
    choices = [
        old,
        replace(old, label=other.label, time=later),
        replace(old, label=other.label, time=later, id=f"{old.id}-again"),
        replace(old, label=None, time=later),
        replace(old, item=other.item, id=None, topic="news"),
        replace(old, label="a new class" if scale == "nominal" else "6"),
        Gold(old.item, old.label, old.view),
        Gold(old.item, other.label, old.view),
        Gold(old.item, None, old.view),
        Ruling(old.item, random.choice([old.label, other.label, None]), old.view, "expert"),
        Ruling(old.item, random.choice([old.label, other.label]), old.view, "qa", random=True),
        Reject(old.item, old.worker, old.view, "qa", random=random.random() < 0.7),
        Reject(old.item, old.worker, old.view, "qa", withdraw=random.random() < 0.7),
        Guideline(random.choice(["v2", "v3"]), classes=random.choice([(), (old.label[:20],)])),
        replace(old, item=other.item, id=None, guideline=random.choice(["v1", "v2"])),
        replace(old, team="vendor", system="mine", time=later),
        replace(old, left=old.right, right=old.left, strength=2, id=f"{old.id}-again"),
        UpdatePolicy(
            random.choice(
                [
                    {"stopping": {"overlap_share": 0.1}},
                    {"qualify": {"gold": 2}},
                    {"qualify": None},
                    {"subjective": True},
                ]
            )
        ),
        Override(old.worker, random.choice(["undo", "retry"]), "reviewer", "a slip"),
        Item(random.choice([old.item, "unlabelled"]), text="to be read"),
        Prior(random.choice([old.worker, "newcomer"]), random.random(), 40),
        replace(old, item=other.item, worker="prompt", worker_kind="model", id=None),
        replace(old, worker_group="vendor"),
        DeclareView("declared", "numeric"),
        Dropped("no event could hold it"),
        Retract(id=random.choice([old.id or "unknown", f"{old.id}-again"])),
        Retract(item=old.item, worker=old.worker),
        Retract(item=old.item, view=random.choice([None, old.view])),
        Override(
            old.worker, random.choice(["ban", "unban", "trust", "untrust"]), "reviewer", "checked"
        ),
        random.choice([Erase(old.worker), Refresh(), Refresh()]),
        SetPolicy(_policy(random, scale, old, other)),
        {"item": old.item, "worker": old.worker, "label": {"not": "a class"}},
        {"item": "new", "worker": "new", "view": random.choice([old.view, "new"]), "label": "x"},
    ]
    return random.choice(choices)


def _policy(random, scale, old, other):
    merges = (
        {"classes": {"a new class": "1"}},
        {"workers": {old.worker: other.worker + "s"}},
        {},
        {},
    )
    return {
        "scale": random.choice([scale, scale, scale, "nominal", "numeric"]),
        "method": random.choice(["default", "default", "default", METHODS.get(scale, "default")]),
        "bans": {
            "shadow": random.random() < 0.3,
            "accuracy_floor": random.choice([None, 0.8]),
            "limit_count": random.choice([1, 10]),
            "limit_share": random.choice([0.05, 0.5]),
            "budget": random.choice([0.01, 0.2]),
        },
        "stopping": {
            "confidence": random.choice([0.8, 0.95]),
            "max_labels": random.choice([4, 12]),
        },
        "cost": {"overlap": 5, "budget_labels": random.choice([None, 300])},
        "merge": random.choice(merges),
        "gold": {"schedule": random.choice(["adaptive", "periodic", "initial"])},
    }
