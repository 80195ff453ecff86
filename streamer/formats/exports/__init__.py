"""The files that can be made from a project's votes, each under the name that it has everywhere."""

from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from streamer.core.api.columns import rows_of
from streamer.core.api.outputs import Summary
from streamer.core.api.shapes import OBJECT_SCALES
from streamer.formats.csv_out import csv_of_blocks, sheet_csv
from streamer.formats.exports.coco import coco
from streamer.formats.exports.views import CannotExport, views_on
from streamer.formats.exports.votes import ALWAYS, Pay, Period, soft_label_blocks, vote_blocks
from streamer.formats.label_studio import predictions
from streamer.formats.sheets import PAY, SHEETS, VOTES

if TYPE_CHECKING:
    from streamer.core.project import Project

__all__ = [
    "ALWAYS",
    "FILES",
    "CannotExport",
    "Period",
    "export",
    "files_for",
    "records",
    "write_files",
    "write_text",
]

AUDIT_SIZE = 100  # items in each view

_COMPARED = ("pair", "ranking")
_WITH_CHANCES = ("nominal", "ordinal", *OBJECT_SCALES, "pair")
_IN_LABEL_STUDIO = (*OBJECT_SCALES, "pair")


class Export(NamedTuple):
    """One file. `make` gives the records of its sheet, or if it has none, its text."""

    about: str
    make: Callable[..., Iterable[Any]]  # takes the project, and a Period if `by_period`
    scales: tuple[str, ...] = ()  # it is made from the views on these, and refused without one
    source: Callable[[Summary], object] | None = None  # or from what this finds in a summary
    by_period: bool = False
    by_column: bool = False  # a long table, which `make` gives as blocks of columns

    def applies_to(self, summary: Summary) -> bool:
        """Say whether a project has what the file is made from."""
        if not (self.scales or self.source):
            return True
        return bool(views_on(summary, *self.scales) or (self.source and self.source(summary)))


def _pay(project: "Project", period: Period) -> Iterable[Any]:
    pay = Pay(len(project.summary().views))
    deque(pay.counting(vote_blocks(project, period)), 0)
    return pay.rows()


FILES = {
    "votes.csv": Export(
        "Every vote, beside the consensus.", vote_blocks, by_period=True, by_column=True
    ),
    "pay.csv": Export(
        "For each worker, the labels given, counted and agreeing, and the tasks done.",
        _pay,
        by_period=True,
    ),
    "teams.csv": Export(
        "Each team's labels, accuracy, share accepted at the first check, and time on task.",
        lambda project, period: project.work(*period).teams,
        source=lambda summary: summary.teams,
        by_period=True,
    ),
    "work.csv": Export(
        "Each worker's labels, accuracy, share accepted at the first check, and time on task.",
        lambda project, period: project.work(*period).workers,
        source=lambda summary: summary.teams or summary.checks,
        by_period=True,
    ),
    "review.csv": Export(
        "The review queue. Fill in its `ruling` column, and send it back as rulings.",
        lambda project: ((row, project.about(row.item)) for row in project.review()),
    ),
    "audit.csv": Export(
        "A random sample of finished items, to be filled in like the review queue.",
        lambda project: (
            (row, project.about(row.item)) for row in project.audit_sample(AUDIT_SIZE)
        ),
    ),
    "relabel.csv": Export(
        "The items whose answer dates from before a change of guidelines that concerns them.",
        lambda project: project.relabel(),
        source=lambda summary: summary.guideline is not None,
    ),
    "blocs.csv": Export(
        "The groups of workers who count as one source.",
        lambda project: project.blocs(),
        source=lambda summary: summary.blocs,
    ),
    "models.csv": Export(
        "Each model's accuracy, and how it compares with people.",
        lambda project: project.models(),
        source=lambda summary: summary.models,
    ),
    "soft_labels.csv": Export(
        "The chance that each class, tag or object is true, and that one more person gives it.",
        lambda project: soft_label_blocks(project, views_on(project.summary(), *_WITH_CHANCES)),
        _WITH_CHANCES,
        by_column=True,
    ),
    "ranking.csv": Export(
        "The systems, or the members of pairs and rankings, best first.",
        lambda project: project.ranking(),
        _COMPARED,
        source=lambda summary: summary.systems,
    ),
    "preferences.jsonl": Export(
        "Chosen and rejected answers, for training.",
        lambda project: project.preferences(),
        _COMPARED,
    ),
    "coco.json": Export("The consensus of boxes as COCO.", coco, ("boxes",)),
    "label-studio.json": Export(
        "The consensus of tags, spans, boxes and pairs as Label Studio's tasks.",
        lambda project: predictions.tasks(project),
        _IN_LABEL_STUDIO,
    ),
    "label-studio.xml": Export(
        "The labelling interface for those tasks.",
        lambda project: predictions.interface(project),
        _IN_LABEL_STUDIO,
    ),
}


def files_for(summary: Summary) -> list[str]:
    """Return those of FILES that a project with these views and workers has."""
    return [name for name, file in FILES.items() if file.applies_to(summary)]


def export(project: "Project", name: str, period: Period = ALWAYS) -> Iterator[str]:
    """Yield one of FILES piece by piece, or raise CannotExport."""
    made, (table, _, ending) = _made(project, name, period), name.partition(".")
    if (sheet := SHEETS.get(table)) is None:
        return iter(made)
    if FILES[name].by_column:
        return csv_of_blocks(list(sheet.columns), made)
    return sheet_csv(sheet, made) if ending == "csv" else sheet.json_lines(made)


def records(project: "Project", table: str, period: Period = ALWAYS) -> Iterable[Any]:
    """Return what a table's sheet is made from, or raise CannotExport."""
    name = next(name for name in FILES if name.startswith(f"{table}."))
    made = _made(project, name, period)
    if FILES[name].by_column:
        return chain.from_iterable(map(rows_of, made))
    return made


def write_files(
    project: "Project", folder: Path, only: Container[str] = FILES, period: Period = ALWAYS
) -> list[str]:
    """Write the FILES that a project has, remove the others, and return a warning for any fault."""
    summary, warnings = project.summary(), []
    names = dict.fromkeys(files_for(summary) + ["work.csv"] * (period != ALWAYS))
    wanted = [name for name in names if name in only]
    for name in FILES:
        _remove_earlier(folder / name)
    if "votes.csv" in wanted and "pay.csv" in wanted:  # one pass over the votes serves both
        wanted.remove("votes.csv")
        wanted.remove("pay.csv")
        pay = Pay(len(summary.views))
        votes = pay.counting(vote_blocks(project, period))
        write_text(folder / "votes.csv", csv_of_blocks(list(VOTES.columns), votes))
        write_text(folder / "pay.csv", sheet_csv(PAY, pay.rows()))
    for name in wanted:
        try:
            write_text(folder / name, export(project, name, period))
        except CannotExport as error:
            (folder / name).unlink(missing_ok=True)
            warnings.append(f"{name} is not written: {error}")
    return warnings


def write_text(path: Path, chunks: Iterable[str]) -> None:
    """Write text as UTF-8, with its line ends as they are."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(chunks)


def _made(project: "Project", name: str, period: Period) -> Iterable[Any]:
    file = FILES[name]
    if file.scales and not file.applies_to(project.summary()):
        raise CannotExport(f"{name} needs a view on the scale {' or '.join(file.scales)}")
    return file.make(project, period) if file.by_period else file.make(project)


def _remove_earlier(path: Path) -> None:
    """Remove an earlier run's file. A table that starts with other columns is the user's own."""
    start = ",".join([*SHEETS[path.stem].columns][:4]).encode() if path.suffix == ".csv" else b""
    with suppress(FileNotFoundError):
        with path.open("rb") as file:
            is_ours = file.read(len(start)) == start
        if is_ours:
            path.unlink()
