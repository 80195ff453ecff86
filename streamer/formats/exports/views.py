"""The part of a project's consensus that an export is made from."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from streamer.core.api.outputs import Consensus, Summary
from streamer.core.api.policy import Scale
from streamer.core.api.shapes import parse_objects

if TYPE_CHECKING:
    from streamer.core.project import Project

UNNAMED_CLASS = "object"  # for formats in which every span and box has a class


class CannotExport(Exception):
    """The project lacks what a file needs. The message says what."""


def views_on(summary: Summary, *scales: str) -> dict[str, Scale]:
    """Return the views that are on one of these scales."""
    return {name: view.scale for name, view in summary.views.items() if view.scale in scales}


def answers_on(project: "Project", *scales: str) -> Iterator[Consensus]:
    """Yield the consensus in the views that are on one of these scales."""
    views = views_on(project.summary(), *scales)
    return (row for row in project.consensus() if row.view in views)


def objects_of(row: Consensus, scale: Scale) -> list[tuple[Any, float]]:
    """Return an answer's tags, spans or boxes, each with its confidence."""
    objects = parse_objects(scale, row.label)
    if len(row.object_confidences) != len(objects):  # gold and rulings are sure as a whole
        return [(shape, round(row.confidence, 6)) for shape in objects]
    return [(shape, round(x, 6)) for shape, x in zip(objects, row.object_confidences, strict=True)]
