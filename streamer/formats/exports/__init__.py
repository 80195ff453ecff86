"""The files that can be made from a project's votes, each under the name that it has everywhere."""

from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamer.core.api.outputs import Summary
from streamer.core.api.shapes import OBJECT_SCALES
from streamer.formats.csv_out import Block, csv_of_blocks, sheet_csv
from streamer.formats.exports.coco import coco
from streamer.formats.exports.views import CannotExport, answers_on, views_on
from streamer.formats.exports.votes import Pay, soft_label_blocks, vote_blocks
from streamer.formats.label_studio import predictions
from streamer.formats.sheets import PAY, SHEETS, VOTES

if TYPE_CHECKING:
    from streamer.core.project import Project

__all__ = ["FILES", "CannotExport", "export", "files_for", "records", "write_files", "write_text"]

AUDIT_SIZE = 100  # items in each view
_NEW_KINDS = (*OBJECT_SCALES, "pair")

# Each with the scales that it is made from; none for any.
FILES: dict[str, tuple[str, ...]] = {
    "votes.csv": (),
    "pay.csv": (),
    "review.csv": (),
    "audit.csv": (),
    "blocs.csv": (),
    "models.csv": (),
    "soft_labels.csv": ("nominal", "ordinal", *_NEW_KINDS),
    "ranking.csv": ("pair",),
    "preferences.jsonl": ("pair",),
    "coco.json": ("boxes",),
    "label-studio.json": _NEW_KINDS,
    "label-studio.xml": _NEW_KINDS,
}
_DOCUMENTS: dict[str, Callable[["Project"], Iterator[str]]] = {
    "coco.json": coco,
    "label-studio.json": lambda project: predictions.tasks(project),
    "label-studio.xml": lambda project: predictions.interface(project),
}


def files_for(summary: Summary) -> list[str]:
    """Return those of FILES that a project with these views and workers has."""
    counts = {"blocs.csv": summary.blocs, "models.csv": summary.models}
    return [
        name
        for name, scales in FILES.items()
        if (views_on(summary, *scales) if scales else counts.get(name, True))
    ]


def export(project: "Project", name: str) -> Iterator[str]:
    """Yield one of FILES piece by piece, or raise CannotExport."""
    _check(project, name)
    if name in _DOCUMENTS:
        return _DOCUMENTS[name](project)
    table, _, ending = name.partition(".")
    if table in _BLOCKS:
        return csv_of_blocks(list(SHEETS[table].columns), _BLOCKS[table](project))
    rows = _RECORDS[table](project)
    return sheet_csv(SHEETS[table], rows) if ending == "csv" else SHEETS[table].json_lines(rows)


def records(project: "Project", table: str) -> Iterable[Any]:
    """Return what a table's sheet is made from, or raise CannotExport."""
    _check(project, next(name for name in FILES if name.startswith(f"{table}.")))
    if table in _BLOCKS:
        return chain.from_iterable(zip(*block, strict=True) for block in _BLOCKS[table](project))
    return _RECORDS[table](project)


def write_files(project: "Project", folder: Path, only: Container[str] = FILES) -> list[str]:
    """Write the FILES that a project has, remove the others, and return a warning for any fault."""
    summary, warnings = project.summary(), []
    wanted = [name for name in files_for(summary) if name in only]
    for name in FILES:
        (folder / name).unlink(missing_ok=True)
    if "votes.csv" in wanted and "pay.csv" in wanted:  # one pass over the votes serves both
        wanted.remove("votes.csv")
        wanted.remove("pay.csv")
        pay = Pay(len(summary.views))
        votes = pay.counting(vote_blocks(project))
        write_text(folder / "votes.csv", csv_of_blocks(list(VOTES.columns), votes))
        write_text(folder / "pay.csv", sheet_csv(PAY, pay.rows()))
    for name in wanted:
        try:
            write_text(folder / name, export(project, name))
        except CannotExport as error:
            (folder / name).unlink(missing_ok=True)
            warnings.append(f"{name} is not written: {error}")
    return warnings


def write_text(path: Path, chunks: Iterable[str]) -> None:
    """Write text as UTF-8, with its line ends as they are."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(chunks)


def _check(project: "Project", name: str) -> None:
    if FILES[name] and not views_on(project.summary(), *FILES[name]):
        raise CannotExport(f"{name} needs a view on the scale {' or '.join(FILES[name])}")


def _pay(project: "Project") -> Iterable[Any]:
    pay = Pay(len(project.summary().views))
    deque(pay.counting(vote_blocks(project)), 0)
    return pay.rows()


def _preferences(project: "Project") -> Iterator[tuple[object, ...]]:
    for row in answers_on(project, "pair"):
        detail = project.detail(row.item, row.view)
        if detail and detail.pair and row.label in detail.pair:
            rejected = detail.pair[detail.pair[0] == row.label]
            prompt = detail.about.text if detail.about else ""
            yield row.item, row.view, prompt, row.label, rejected, row.confidence


# The long tables come by column, and the others as records.
_BLOCKS: dict[str, Callable[["Project"], Iterable[Block]]] = {
    "votes": vote_blocks,
    "soft_labels": lambda project: soft_label_blocks(
        project, views_on(project.summary(), *FILES["soft_labels.csv"])
    ),
}
_RECORDS: dict[str, Callable[["Project"], Iterable[Any]]] = {
    "pay": _pay,
    "review": lambda project: ((row, project.about(row.item)) for row in project.review()),
    "audit": lambda project: (
        (row, project.about(row.item)) for row in project.audit_sample(AUDIT_SIZE)
    ),
    "blocs": lambda project: project.blocs(),
    "models": lambda project: project.models(),
    "ranking": lambda project: project.ranking(),
    "preferences": _preferences,
}
