"""Classes that are probably one class, spelled in two ways."""

from collections.abc import Iterable

from streamer.core.api.outputs import WorkerRecord
from streamer.offline.classes import essence


def twins(classes: Iterable[str]) -> tuple[str, str] | None:
    """Return the first two classes that differ only in their spelling."""
    seen: dict[str | float, str] = {}
    for name in classes:
        if (earlier := seen.setdefault(essence(name), name)) != name:
            return earlier, name
    return None


def misspellings(record: WorkerRecord) -> list[tuple[str, str]]:
    """Return each class with another spelling of it that the worker mostly gives instead."""
    return [
        (truth, label)
        for view in record.views.values()
        for truth, given in view.confusion.items()
        for label in given
        if label != truth and 2 * given[label] > sum(given.values())
        if essence(truth) == essence(label)
    ]
