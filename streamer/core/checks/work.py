"""How much workers and teams have labelled in a period, how well, and how fast."""

from collections import defaultdict
from typing import Any

import numpy as np

from streamer.arrays import Bools, Floats, Ints
from streamer.core.api.teams import TeamWork, WorkerWork, WorkReport
from streamer.core.checks.periods import all_votes, count_untimed, select
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats, ints, whole
from streamer.core.monitors.status import DIGITS, posterior
from streamer.core.parts import Parts

_MIN_JUDGED = 0.5  # summed weight of judgements, under which an accuracy would be only the prior


def work_report(
    parts: Parts, since: float | None = None, until: float | None = None, team: str | None = None
) -> WorkReport:
    """Return the work of every team and worker, or of one team. Models are in no team's figures."""
    ledger = parts.ledger
    own = select(ledger, all_votes(ledger), team=team)
    rows = select(ledger, own, since, until)
    rows = rows[np.argsort(ints(ledger.votes.worker, rows), kind="stable")]
    figures = _Figures(parts, rows)
    indexes, starts = np.unique(figures.worker, return_index=True)
    workers, members = [], defaultdict(list)
    by_worker = np.split(np.arange(len(rows)), starts)[1:]
    for index, votes in zip(indexes.tolist(), by_worker, strict=True):
        worker = ledger.workers[index]
        name, banned = worker.team or "", worker.banned
        workers.append(
            WorkerWork(worker=worker.name, team=name, banned=banned, **figures.of(votes))
        )
        if ledger.role_of(worker)[0] != "model":
            members[name].append((banned, votes))
    teams = [
        TeamWork(
            team=name,
            workers=len(members[name]),
            banned=sum(banned for banned, _ in members[name]),
            **figures.of(np.concatenate([votes for _, votes in members[name]])),
        )
        for name in sorted(members)
    ]
    return WorkReport(
        since=since,
        until=until,
        teams=teams,
        workers=sorted(workers, key=lambda each: each.worker),
        untimed=0 if since is None and until is None else count_untimed(ledger, own),
    )


def agrees_with(parts: Parts, rows: Ints, answers: Floats) -> Bools:
    """Say for each vote whether it matches an answer, as its model has it. NaN never does."""
    ledger, beliefs = parts.ledger, parts.beliefs
    views = ints(ledger.cells.view, ints(ledger.votes.cell, rows))
    agrees = np.zeros(len(rows), bool)
    for view in beliefs.views:
        if (own := (views == view.index) & ~np.isnan(answers)).any():
            agrees[own] = view.match_all(beliefs.values_of(view, rows[own]), answers[own])
    return agrees


class _Figures:
    """Some votes' columns, from which the figures of any of their workers are summed."""

    def __init__(self, parts: Parts, rows: Ints) -> None:
        ledger, judgements = parts.ledger, parts.beliefs.judgements
        self.worker = ints(ledger.votes.worker, rows)
        self._right, self._weight = floats(judgements.right, rows), floats(judgements.weight, rows)
        # Gold and checks go unevenly to workers, so each worker's judged labels are weighted up to
        # stand for all of theirs (post-stratification).
        labels, judged = np.bincount(self.worker), np.bincount(self.worker, self._weight)
        self._stands_for = (labels / (judged + 1))[self.worker]
        ruling = floats(parts.beliefs.truths.ruling, ints(ledger.votes.cell, rows))
        ruling[whole(ledger.votes.outdated)[rows]] = np.nan
        rejected = np.isin(rows, list(ledger.register.rejections))
        self._checked = rejected | ~np.isnan(ruling)
        self._accepted = agrees_with(parts, rows, ruling) & ~rejected
        self._seconds = _task_seconds(ledger, rows)

    def of(self, votes: Ints) -> dict[str, Any]:
        """Return the fields of Work for the votes at these places."""
        checked, accepted = int(self._checked[votes].sum()), int(self._accepted[votes].sum())
        seconds = self._seconds[votes][self._seconds[votes] > 0]
        accuracy, low, high = self._accuracy(votes)
        return {
            "labels": len(votes),
            "accuracy": accuracy,
            "accuracy_low": low,
            "accuracy_high": high,
            "checked": checked,
            "accepted": accepted,
            "accepted_share": round(accepted / checked, DIGITS) if checked else None,
            "seconds": round(float(seconds.sum()), 1) if len(seconds) else None,
            "median_seconds": round(float(np.median(seconds)), 1) if len(seconds) else None,
        }

    def _accuracy(self, votes: Ints) -> tuple[float, float, float] | tuple[None, None, None]:
        """Return a Beta posterior at Kish's effective size. A worker's is that of their record."""
        stands_for = self._stands_for[votes]
        weight = self._weight[votes] * stands_for
        if self._weight[votes].sum() < _MIN_JUDGED:
            return None, None, None
        share = float(weight @ self._right[votes] / weight.sum())
        size = float(weight.sum() ** 2 / (weight @ stands_for))
        return posterior(share * size, (1 - share) * size)


def _task_seconds(ledger: Ledger, rows: Ints) -> Floats:
    """Return each vote's time on task. A task's views repeat it, so only the longest keeps it."""
    seconds = floats(ledger.votes.seconds, rows)
    if len(ledger.views) > 1:
        order = np.argsort(-seconds, kind="stable")[: np.count_nonzero(seconds)]
        items = (ledger.items[cell] for cell in ints(ledger.votes.cell, rows[order]).tolist())
        tasks = zip(items, ints(ledger.votes.worker, rows[order]).tolist(), strict=True)
        longest: dict[tuple[str, int], int] = {}
        for place, task in zip(order.tolist(), tasks, strict=True):
            if longest.setdefault(task, place) != place:
                seconds[place] = 0
    return seconds
