"""Compile the engine's machine code, or load it, so that no event has to wait for that."""

import json

from streamer.core.api.events import Erase, Event, Gold, Label, Refresh, Retract, Ruling
from streamer.core.batch import Batch
from streamer.core.project import Project

_UNDONE: list[Event] = [Retract(item="2"), Erase("0"), Refresh()]


def warm_up(*, every_kind: bool = False) -> None:
    """Take a few classes by every way that has compiled code. Other kinds wait for first use."""
    labels = _labels(["0", "1"])
    crowd = [Label(str(at // 3), f"w{at}", "0") for at in range(300)]
    checks = [Ruling(str(item), "1", random=True) for item in range(10, 20)]
    Project().apply_many([Gold("0", "0"), *labels, *crowd, *checks, Gold("1", "0"), *_UNDONE])
    Batch().apply_many([*labels, Refresh()])
    if every_kind:
        _warm({"classes": list(map(str, range(100)))}, ["0", "1"])
        _warm({"scale": "ordinal"}, ["0", "1", "2"])
        _warm({"scale": "numeric"}, ["0", "1"])
        _warm({"scale": "tags"}, ["0", "1"])
        _warm({"scale": "pair"}, ["a", "b"], left="a", right="b")
        _warm({"scale": "ranking"}, [json.dumps([*order]) for order in ("abc", "cba")])


def _warm(policy: dict[str, object], answers: list[str], **pair: str) -> None:
    labels = _labels(answers, **pair)
    for project in (Project(policy=policy), Batch(policy=policy)):
        project.apply_many([*labels, Gold("1", answers[0]), *_UNDONE])
        project.detail("0"), project.ranking(), list(project.preferences())


def _labels(answers: list[str], left: str | None = None, right: str | None = None) -> list[Label]:
    """Return five labels on each of a hundred items. One worker always gives the first answer."""
    return [
        Label(
            str(at // 5),
            str(at % 7),
            answers[at // 5 % len(answers) * (at % 7 < 6)],
            time=at,
            seconds=1,
            left=left,
            right=right,
        )
        for at in range(500)
    ]
