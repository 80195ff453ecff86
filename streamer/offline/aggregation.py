"""Aggregate a DataFrame of labels, as `streamer replay --batch` does a file."""

import json
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple, NoReturn, Self, cast

import numpy as np
from msgspec.structs import replace

from streamer.arrays import Floats
from streamer.core.api.columns import Coded
from streamer.core.api.events import Gold, Refresh
from streamer.core.api.fields import BadEvent
from streamer.core.api.policy import Policy, Scale, parse_policy
from streamer.core.batch import Batch
from streamer.core.kinds.registry import KINDS
from streamer.formats.cells import cell_text
from streamer.formats.coded import in_order
from streamer.formats.files import open_table
from streamer.formats.layouts.base import Layout
from streamer.formats.reading import BadFile, Options
from streamer.formats.sheets import ALERTS, CONSENSUS, WORKERS, Sheet
from streamer.offline.bad_rows import BadRows
from streamer.offline.collecting import rare_collections
from streamer.offline.feed import Feed
from streamer.offline.frames import FrameTable, Types, data_frame, pairs_of

AnyPolicy = Policy | Mapping[str, Any] | None

_AT_ONCE = 65_536  # labels
_RESULTS = ("probas_", "priors_", "errors_")
_FLAG = re.compile(r"--(scale|rows|graded|dates|decimal) (\w+)|--(wide|revisions)|--([a-z]+)")
_ROLES = {
    "item": "item",
    "worker": "worker",
    "view": "view",
    "label": "label",
    "runner_up": "label",
}


class Aggregation(NamedTuple):
    """Four DataFrames, of the library that the labels came in."""

    consensus: Any
    soft_labels: Any
    workers: Any
    alerts: Any


def aggregate(
    data: Any,
    *,
    item: str | None = None,
    worker: str | None = None,
    label: str | Sequence[str] | None = None,
    view: str | None = None,
    wide: bool = False,
    gold: Any = None,
    scale: Scale | None = None,
    policy: AnyPolicy = None,
    **reading: Any,
) -> Aggregation:
    """Return the consensus, soft labels, workers and alerts of a table with one label a row.

    With `wide`, a row is an item and a column a worker. `gold` maps items to known answers.
    The table is read as a file of it is, and `reading` takes a file's other flags, such as `left`.

    >>> import pandas as pd
    >>> labels = pd.DataFrame({"item": [7, 7, 7], "worker": [1, 2, 3], "label": [0, 1, 1]})
    >>> aggregate(labels).consensus[["item", "label"]].values.tolist()
    [[7, 1]]
    """
    reading |= {"item": item, "worker": worker, "label": label, "view": view, "wide": wide}
    with rare_collections():
        job = _Job(data_frame(data), reading, gold, scale, policy)
        consensus, soft_labels = job.consensus(), job.soft_labels()
        alerts = job.table(ALERTS, job.project.verdicts())
        workers = job.table(WORKERS, job.project.workers())
    return Aggregation(consensus, soft_labels, workers, alerts)


class Aggregator:
    """Stands in for crowd-kit's DawidSkene. `n_iter` and `tol` are accepted and have no effect.

    With pandas the results are indexed as crowd-kit's are. With polars the index is a column.
    """

    def __init__(
        self,
        n_iter: int | None = None,
        tol: float | None = None,
        *,
        scale: Scale | None = None,
        policy: AnyPolicy = None,
    ) -> None:
        self.n_iter, self.tol, self.scale, self.policy = n_iter, tol, scale, policy

    @rare_collections()
    def fit(self, data: Any, true_labels: Any = None) -> Self:
        """Fit a table with the columns task (or item), worker and label."""
        table = data_frame(data)
        reading: dict[str, Any] = {"view": "", "revisions": True}
        item = "task" if "task" in table.columns else "item"
        if {item, "worker", "label"} <= set(table.columns):
            is_pair = KINDS[self.scale or parse_policy(self.policy or {}).scale].compares
            sides = [side for side in ("left", "right") if is_pair and side in table.columns]
            table = table[[item, "worker", "label", *sides]]
        for name in _RESULTS:
            vars(self).pop(name, None)
        self._job = _Job(table, reading, true_labels, self.scale, self.policy)
        frame, rows = self._job.frame, list(self._job.project.consensus())
        labels = self._job.column("agg_label", [row.label for row in rows], "label")
        tasks = frame.series("task", frame.restored("item", (row.item for row in rows)), "item")
        found = self._indexed([tasks], [labels])
        self.labels_ = found["agg_label"] if frame.backend.is_pandas_like() else found
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the results, and not the engine that they came from."""
        for name in _RESULTS if "_job" in vars(self) else ():
            with suppress(BadEvent):
                getattr(self, name)
        return {name: value for name, value in vars(self).items() if name != "_job"}

    def fit_predict(self, data: Any, true_labels: Any = None) -> Any:
        """Fit, and return each task's label."""
        return self.fit(data, true_labels).labels_

    def fit_predict_proba(self, data: Any, true_labels: Any = None) -> Any:
        """Fit, and return a row for each task and a column for each class."""
        return self.fit(data, true_labels).probas_

    @cached_property
    def probas_(self) -> Any:
        """The chance of each class, by task."""
        items, classes, chances = self._chances()
        tasks = self._job.frame.series("task", self._job.frame.restored("item", items), "item")
        return self._by_class([tasks], classes, chances)

    @cached_property
    def priors_(self) -> Any:
        """Each class's share of the tasks."""
        frame, (_, classes, chances) = self._job.frame, self._chances()
        prior = frame.series("prior", chances.sum(axis=0) / max(len(chances), 1), float)
        found = self._indexed([frame.series("label", classes, "label")], [prior])
        return found["prior"] if frame.backend.is_pandas_like() else found

    @cached_property
    def errors_(self) -> Any:
        """By worker and the label that they gave, its chance under each true class."""
        frame, (items, classes, chances) = self._job.frame, self._chances()
        place, votes = {item: at for at, item in enumerate(items)}, list(self._job.project.votes())
        given, codes = Coded.of((vote.worker, vote.label) for vote in votes)
        counts = np.full((len(given), len(classes)), 1e-10)
        np.add.at(counts, codes, chances[[place[vote.item] for vote in votes]])
        workers = Coded.of(worker for worker, _ in given)
        totals = np.zeros((len(workers.values), len(classes)))
        np.add.at(totals, workers.codes, counts)
        index = [
            frame.series(role, frame.restored(role, (pair[at] for pair in given)), role)
            for at, role in enumerate(("worker", "label"))
        ]
        return self._by_class(index, classes, counts / totals[workers.codes])

    def _chances(self) -> tuple[list[str], list[Any], Floats]:
        frame, project = self._job.frame, self._job.project
        if not project.labels:
            return [], [], np.zeros((0, 0))
        if not KINDS[scale := project.policy.scale].has_classes:
            raise BadEvent(f"the scale {scale} has no classes; see streamer.aggregate")
        items, labels, chances, _ = project.soft_labels()
        firsts, rows = in_order(items.codes)
        table = np.zeros((len(firsts), len(labels.values)))
        table[rows, labels.codes] = chances
        if KINDS[scale].python_type is not list:  # the classes exclude each other
            table /= table.sum(axis=1, keepdims=True)
        classes = frame.restored("label", labels.values)
        order = sorted(
            range(len(classes)), key=lambda at: (isinstance(classes[at], str), classes[at])
        )
        names = Coded(items.values, items.codes[firsts]).tolist()
        return names, [classes[at] for at in order], table[:, order]

    def _by_class(self, index: list[Any], classes: list[Any], table: Floats) -> Any:
        frame = self._job.frame
        is_pandas = frame.backend.is_pandas_like()
        names = (str(at if is_pandas else name) for at, name in enumerate(classes))
        found = self._indexed(
            index, [frame.series(*x, float) for x in zip(names, table.T, strict=True)]
        )
        return found.set_axis(classes, axis=1).rename_axis(columns="label") if is_pandas else found

    def _indexed(self, index: list[Any], columns: list[Any]) -> Any:
        frame = self._job.frame
        table = frame.table([*index, *columns])
        return table.set_index([c.name for c in index]) if frame.backend.is_pandas_like() else table


class _Refusing(BadRows):
    """A frame has nowhere to list its bad rows."""

    def add(self, file: str, unit: str, place: int, error: Exception) -> NoReturn:
        raise BadFile(f"row {place}: {error}")


class _Job:
    """A fitted batch. A bad row raises BadEvent, and a doubtful reading gives a warning."""

    def __init__(
        self, frame: Any, reading: dict[str, Any], gold: Any, scale: Scale | None, policy: AnyPolicy
    ) -> None:
        rules = Policy() if policy is None else parse_policy(policy)
        rules = replace(rules, scale=scale or rules.scale)
        options = _options(reading, rules if scale or policy is not None else None)
        self.project = Batch(policy=rules)
        self.project.expect(len(frame))
        rows_are = "worker" if options.rows == "workers" else "item"
        is_indexed = (options.wide or options.rows) and getattr(options, rows_are) is None
        table = FrameTable(frame, rows_are if is_indexed else None)
        try:
            doubts = self._read(table, options, gold)
        except BadFile as error:
            raise BadEvent(_as_arguments(str(error))) from None
        self.project.apply_many([Refresh()], alerts_only=True)
        for doubt in doubts:
            warnings.warn(_as_arguments(doubt), stacklevel=3)

    def _read(self, table: FrameTable, options: Options, gold: Any) -> list[str]:
        project = self.project
        with open_table(table, options) as file, closing(_Refusing()) as bad_rows:
            layout, feed = cast(Layout, file.reader), Feed(file, options, bad_rows)
            for batch in feed.batches() if next(file.rows(), None) else ():
                for start in range(0, len(batch), _AT_ONCE):
                    applied = project.apply_many(batch[start : start + _AT_ONCE], alerts_only=True)
                    for at, error in applied.refused:
                        feed.reject(error, start + at)
            self.frame = Types(table, layout)
            self.views = views = list(project.summary().views)
            for key, answer in () if gold is None else pairs_of(gold):
                if len(views) > 1 and not (isinstance(key, tuple) and len(key) == 2):
                    raise BadEvent(
                        "the labels have several views, so gold needs (item, view) as keys"
                    )
                key, view = key if len(views) > 1 else (key, "".join(views))
                label = layout.values.answer(self.frame.learn("label", answer), cell_text(view))
                known = Gold(self.frame.learn("item", key), label, cell_text(view))
                project.apply(known)
                feed.classes.add_known(known)
            return feed.warnings()

    def consensus(self) -> Any:
        """Return the columns of consensus.csv."""
        rows = list(self.project.consensus())
        return self._table(CONSENSUS, (map(attrgetter(name), rows) for name in CONSENSUS.columns))

    def table(self, sheet: Sheet, records: Iterable[Any]) -> Any:
        """Return the columns of a sheet that has no flags."""
        columns = list(zip(*map(sheet.cells, records), strict=True))
        return self._table(sheet, columns or [()] * len(sheet.columns))

    def _table(self, sheet: Sheet, columns: Iterable[Iterable[Any]]) -> Any:
        found = []
        for (name, kind), cells in zip(sheet.columns.items(), columns, strict=True):
            values = list(map(str, cells) if name == "status" else cells)
            found.append(self.column(name, values, _ROLES.get(name, kind)))
        return self.frame.table(found)

    def column(self, name: str, values: list[Any], role: str | type) -> Any:
        """Return a column, with ids and classes in the types that they came in."""
        frame, scales = self.frame, {self.project.policy.scale_of(view) for view in self.views}
        types = {KINDS[scale].python_type for scale in scales}
        if role == "label" and types - {str}:
            if len(scales) > 1:  # one column cannot hold both
                return frame.series(name, values, str)
            is_numeric = types == {float}
            read = float if is_numeric else lambda text: frame.restored_list(json.loads(text))
            values = [read(x) if x else None for x in values]
            return frame.series(name, values, float if is_numeric else "objects")
        return frame.series(
            name, frame.restored(role, values) if isinstance(role, str) else values, role
        )

    def soft_labels(self) -> Any:
        """Return a row for each item and class, in the views that have classes."""
        frame, views = self.frame, self.project.summary().views
        are_plain = all(KINDS[view.scale].python_type is str for view in views.values())
        values: dict[str, list[Any]] = {"item": [], "view": [], "label": []}
        codes, chances = {name: [np.zeros(0, np.intp)] for name in values}, [np.zeros(0)]
        shares = [np.zeros(0)]
        for view in (name for name, each in views.items() if KINDS[each.scale].has_classes):
            items, labels, own, share = self.project.soft_labels(view)
            shares.append(share)
            chances.append(own)
            same = Coded([view], np.zeros(len(own), np.intp))
            for name, column in zip(values, (items, same, labels), strict=True):
                codes[name].append(column.codes + len(values[name]))
                is_text = name == "label" and not are_plain
                values[name] += column.values if is_text else frame.restored(name, column.values)
        roles = {"item": "item", "view": "view", "label": "label" if are_plain else str}
        found = [
            frame.repeated(name, Coded(values[name], np.concatenate(codes[name])), role)
            for name, role in roles.items()
        ]
        numbers = {"probability": chances, "share": shares}
        found += (frame.series(name, np.concatenate(own), float) for name, own in numbers.items())
        return frame.table(found)


def _options(reading: dict[str, Any], policy: Policy | None) -> Options:
    """A frame is one project, and its last row counts unless `time` names a column."""
    given: dict[str, Any] = {name: value for name, value in reading.items() if value is not None}
    for name in ("item", "worker", "view", "left", "right"):
        given |= {name: cell_text(given[name])} if name in given else {}
    for name in ("label", "skip", "ignore"):
        names = given.get(name, ())
        given[name] = tuple(map(cell_text, names if isinstance(names, list | tuple) else [names]))
    given["ignore"] += ("project",) * ("project" not in (*given.values(), *given["label"]))
    given = {"time": "", "seconds": ""} | given
    return Options(policy=policy, **given)


def _as_arguments(message: str) -> str:
    """Spell a message's flags as Python's arguments."""
    return _FLAG.sub(
        lambda m: f'{m[1]}="{m[2]}"' if m[1] else f"{m[3]}=True" if m[3] else f"{m[4]}=", message
    )
