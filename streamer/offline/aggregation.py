"""Aggregate a DataFrame of labels, as `streamer replay --batch` does a file."""

import json
import warnings
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from streamer.arrays import Floats
from streamer.core.api.columns import Coded
from streamer.core.api.events import Gold, Refresh
from streamer.core.api.fields import BadEvent
from streamer.core.api.policy import Policy, Scale, parse_policy
from streamer.core.api.shapes import OBJECT_SCALES
from streamer.core.batch import Batch
from streamer.formats.coded import distinct, in_order
from streamer.formats.sheets import ALERTS, CONSENSUS, WORKERS, Sheet
from streamer.offline.classes import Classes
from streamer.offline.collecting import rare_collections
from streamer.offline.frames import Frame, pairs_of
from streamer.offline.names import Names

AnyPolicy = Policy | Mapping[str, Any] | None

_AT_ONCE = 65_536  # labels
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
    label: str | None = None,
    view: str | None = None,
    wide: bool = False,
    gold: Any = None,
    scale: Scale | None = None,
    policy: AnyPolicy = None,
) -> Aggregation:
    """Return the consensus, soft labels, workers and alerts of a table with one label a row.

    With `wide`, a row is an item and a column a worker. `gold` maps items to known answers.

    >>> import pandas as pd
    >>> labels = pd.DataFrame({"item": [7, 7, 7], "worker": [1, 2, 3], "label": [0, 1, 1]})
    >>> aggregate(labels).consensus[["item", "label"]].values.tolist()
    [[7, 1]]
    """
    named = {"item": item, "worker": worker, "label": label, "view": view}
    with rare_collections():
        job = _Job(Frame(data, named, wide=wide), gold, scale, policy)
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
        self._job = _Job(Frame(data, {"view": ""}), true_labels, self.scale, self.policy)
        frame, rows = self._job.frame, list(self._job.project.consensus())
        labels = self._job.column("agg_label", [row.label for row in rows], "label")
        tasks = frame.series("task", frame.restored("item", (row.item for row in rows)), "item")
        found = self._indexed([tasks], [labels])
        self.labels_ = found["agg_label"] if frame.backend.is_pandas_like() else found
        return self

    def fit_predict(self, data: Any, true_labels: Any = None) -> Any:
        """Fit, and return each task's label."""
        return self.fit(data, true_labels).labels_

    def fit_predict_proba(self, data: Any, true_labels: Any = None) -> Any:
        """Fit, and return a row for each task and a column for each class."""
        return self.fit(data, true_labels).probas_

    @property
    def probas_(self) -> Any:
        """The chance of each class, by task."""
        items, classes, chances = self._chances()
        tasks = self._job.frame.series("task", self._job.frame.restored("item", items), "item")
        return self._by_class([tasks], classes, chances)

    @property
    def priors_(self) -> Any:
        """Each class's share of the tasks."""
        frame, (_, classes, chances) = self._job.frame, self._chances()
        prior = frame.series("prior", chances.sum(axis=0) / max(len(chances), 1), float)
        found = self._indexed([frame.series("label", classes, "label")], [prior])
        return found["prior"] if frame.backend.is_pandas_like() else found

    @property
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
        if project.policy.scale == "numeric":
            raise BadEvent("numbers have no classes; streamer.aggregate gives their intervals")
        items, labels, chances = project.soft_labels()
        firsts, rows = in_order(items.codes)
        table = np.zeros((len(firsts), len(labels.values)))
        table[rows, labels.codes] = chances
        if project.policy.scale not in OBJECT_SCALES:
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


class _Job:
    """A fitted batch. A bad row raises BadEvent, and a doubtful spelling gives a warning."""

    def __init__(self, frame: Frame, gold: Any, scale: Scale | None, policy: AnyPolicy) -> None:
        rules = Policy() if policy is None else parse_policy(policy)
        self.frame, labels = frame, frame.labels()
        self.project = project = Batch(policy=replace(rules, scale=scale or rules.scale))
        project.expect(len(labels))
        classes, names = Classes(project.policy), Names()
        for start in range(0, len(labels), _AT_ONCE):
            some = labels[start : start + _AT_ONCE]
            for at, error in project.apply_many(some, alerts_only=True).refused[:1]:
                raise BadEvent(f"row {start + at}: {error}")
            names.add(some)
            for view, answer in distinct(some, "view", "label"):
                classes.add(view, answer)
        self.views = views = list(project.summary().views)
        for key, answer in () if gold is None else pairs_of(gold):
            if len(views) > 1 and not (isinstance(key, tuple) and len(key) == 2):
                raise BadEvent("the labels have several views, so gold needs (item, view) as keys")
            key, view = key if len(views) > 1 else (key, "".join(views))
            known = Gold(frame.learn("item", key) or "", frame.learn("label", answer), str(view))
            project.apply(known)
            classes.add(known.view, known.label, is_vote=False)
        project.apply_many([Refresh()], alerts_only=True)
        for doubt in (*names.warnings(project.policy), *classes.warnings()):
            warnings.warn(doubt.split("; if ")[0], stacklevel=3)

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
        if role == "label" and scales & {"numeric", *OBJECT_SCALES}:
            if len(scales) > 1:  # one column cannot hold both
                return frame.series(name, values, str)
            is_numeric = scales == {"numeric"}
            values = [x and (float if is_numeric else json.loads)(x) for x in values]
            return frame.series(name, values, float if is_numeric else "objects")
        return frame.series(
            name, frame.restored(role, values) if isinstance(role, str) else values, role
        )

    def soft_labels(self) -> Any:
        """Return a row for each item and class, in the views that have classes."""
        frame, views = self.frame, self.project.summary().views
        are_plain = not {view.scale for view in views.values()} & {"numeric", *OBJECT_SCALES}
        values: dict[str, list[Any]] = {"item": [], "view": [], "label": []}
        codes, chances = {name: [np.zeros(0, np.intp)] for name in values}, [np.zeros(0)]
        for view in (name for name, each in views.items() if each.scale != "numeric"):
            items, labels, own = self.project.soft_labels(view)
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
        return frame.table([*found, frame.series("probability", np.concatenate(chances), float)])
