"""Which changes of the guidelines lie between two answers, and whether they concern an item."""

from collections.abc import Collection, Iterable

import msgspec

from streamer.core.api.events import Guideline
from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.limits import MAX_GUIDELINES
from streamer.core.ledger.entries import Register


def check_room(register: Register, version: str | None) -> None:
    """Raise BadEvent if a version is new and there are too many."""
    if version and version not in register.versions and len(register.versions) >= MAX_GUIDELINES:
        raise BadEvent(f"guideline {shown(version)} would pass the limit of {MAX_GUIDELINES:,}")


def number_of(register: Register, version: str | None = None) -> int:
    """Return a version's number, which may be new. None is the version in force."""
    if version is None:
        return register.versions[register.guidelines[-1].version] if register.guidelines else 0
    return register.versions.setdefault(version, len(register.versions) + 1)


def changes_seen(register: Register) -> list[int]:
    """Return by a version's number how many changes it includes. One never announced has none."""
    seen = [0] * (len(register.versions) + 1)
    for count, change in enumerate(register.guidelines, 1):
        seen[register.versions[change.version]] = count
    return seen


def last_concerning(changes: list[Guideline], view: str, labels: Iterable[str]) -> int:
    """Return how many of the changes it takes to include all that concern these labels."""
    in_view = [(at, each) for at, each in enumerate(changes, 1) if view in (each.views or [view])]
    labels = set(labels)
    found = (at for at, each in in_view if not each.classes or _mention(labels, each.classes))
    return max(found, default=0)


def _mention(labels: set[str], classes: Collection[str]) -> bool:
    """Say whether a label is one of the classes, or is a list that has one."""
    lists = [label for label in labels if label.startswith("[")]
    quoted = (msgspec.json.encode(name).decode() for name in classes) if lists else ()
    return not labels.isdisjoint(classes) or any(x in text for x in quoted for text in lists)
