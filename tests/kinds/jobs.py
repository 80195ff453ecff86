"""Small simulated projects on every scale."""

from functools import cache

from streamer import Label, Project, Refresh, SetPolicy
from streamer.core.api.shapes import OBJECT_SCALES, parse_objects
from streamer.core.kinds.registry import KINDS
from streamer.simulate.crowd import simulate

SCALES = tuple(KINDS)


def project_of(scale, events=(), **policy):
    project = Project()
    applied = project.apply_many([SetPolicy({"scale": scale, **policy}), *events, Refresh()])
    assert applied.refused == []
    return project


@cache
def crowd_of(scale):
    """Sixteen workers: two spam, at random and by habit, and one is biased."""
    size = {"items": 600, "classes": 3} if scale == "nominal" else {"items": 240}
    return simulate(3, scale=scale, workers=16, spammers=1 / 8, biased=1 / 16, **size)


@cache
def _pages(scale):
    return project_of(scale, labels_of(scale)).snapshot()


def finished(scale):
    """Return a new copy of the project that has had all of the crowd's labels."""
    return Project.restore(_pages(scale))


def labels_of(scale):
    return [event for event in crowd_of(scale).events if isinstance(event, Label)]


def named(scale, *kinds):
    return {name for name, kind in crowd_of(scale).kinds.items() if kind in kinds}


def is_right(scale, label, truth):
    if scale == "numeric":
        return abs(float(label) - float(truth)) <= 5
    if scale == "text":
        return label.lower().rstrip(".") == truth.lower().rstrip(".")
    if scale != "boxes":
        return (
            parse_objects(scale, label) == parse_objects(scale, truth)
            if scale in OBJECT_SCALES
            else label == truth
        )
    given, true = parse_objects(scale, label), parse_objects(scale, truth)
    return len(given) == len(true) and all(any(_fits(a, b) for a in given) for b in true)


def _fits(a, b):
    width = max(min(a.x + a.width, b.x + b.width) - max(a.x, b.x), 0)
    both = width * max(min(a.y + a.height, b.y + b.height) - max(a.y, b.y), 0)
    return a.label == b.label and 3 * both >= a.width * a.height + b.width * b.height
