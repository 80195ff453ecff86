"""Compile the engine's machine code, or load it, so that no event has to wait for that."""

from streamer.core.api.events import Erase, Event, Gold, Label, Refresh, Retract
from streamer.core.batch import Batch
from streamer.core.project import Project


def warm_up() -> None:
    """Take a few labels by every way that has compiled code of its own."""
    labels = [
        Label(str(at // 5), str(at % 7), str(at // 5 % 2), time=at, seconds=1) for at in range(300)
    ]
    crowd = [Label(str(at // 3), f"w{at}", "0") for at in range(300)]
    undone: list[Event] = [Gold("1", "0"), Retract(item="2"), Erase("0"), Refresh()]
    Project().apply_many([Gold("0", "0"), *labels, *crowd, *undone])
    many: dict[str, object] = {"classes": list(map(str, range(100)))}
    for policy in (many, {"scale": "numeric"}, {"scale": "tags"}):
        Project(policy=policy).apply_many([*labels[:25], *undone])
    Batch().apply_many([*labels, Refresh()])
