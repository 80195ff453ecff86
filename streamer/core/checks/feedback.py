"""Mistakes as they may be shown outside the project: to their worker, or to a team's manager."""

from collections import Counter
from datetime import UTC, datetime
from math import isnan

import numpy as np

from streamer.arrays import Bools, Ints
from streamer.core.api.teams import Confusion, Feedback, FoundBy, Mistake, TeamReport, TeamWork
from streamer.core.checks.periods import all_votes, select
from streamer.core.checks.work import agrees_with, work_report
from streamer.core.dispatch.stopping import SETTLED, STATUS_MASK
from streamer.core.ledger.table import floats, ints, whole
from streamer.core.parts import Parts

_DAY_S = 86_400
_WEEK_S = 7 * _DAY_S
_MAX_MISTAKES = 100
_MAX_LISTED = 20  # confusions, and reasons
_MIN_PEOPLE = 2  # who give the consensus, for it to show a mistake


def feedback_for(
    parts: Parts, name: str, since: float | None = None, until: float | None = None
) -> Feedback | None:
    """Return a worker's own mistakes in a period, or None if the worker is not known."""
    ledger = parts.ledger
    if (worker := ledger.worker_named.get(name)) is None:
        return None
    rows = select(ledger, ledger.present(ledger.rows_by(worker.index)), since, until)
    mistakes = _mistakes(parts, rows)
    return Feedback(
        worker=name,
        since=since,
        until=until,
        labels=len(rows),  # with gold, or a count that stood still would give a gold task away
        wrong=len(mistakes),
        confusions=_confusions(parts, mistakes),
        mistakes=mistakes[::-1][:_MAX_MISTAKES],
    )


def team_report(
    parts: Parts, team: str, since: float | None = None, until: float | None = None
) -> TeamReport | None:
    """Return a team's report, or None if no worker is in that team.

    Without `since` it covers a week: up to `until`, or else to the end of the latest label's day.
    Where no label has a time it covers them all.
    """
    ledger = parts.ledger
    if all((worker.team or "") != team for worker in ledger.worker_named.values()):
        return None
    if since is None and until is None and ledger.clock is not None:
        until = (ledger.clock // _DAY_S + 1) * _DAY_S
    if since is None and until is not None:
        since = until - _WEEK_S
    work, previous = work_report(parts, since, until, team), []
    end = ledger.clock if until is None else until
    if since is not None and end is not None and end > since:
        previous = work_report(parts, 2 * since - end, since, team).teams
    rows = select(ledger, all_votes(ledger), since, until, team)
    rows = rows[_is_person(parts, rows)]
    mistakes, times = _mistakes(parts, rows), floats(ledger.votes.time, rows)
    days, labels = np.unique(times[~np.isnan(times)] // _DAY_S, return_counts=True)
    reasons = Counter(each.reason for each in mistakes if each.found_by == "rejection")
    return TeamReport(
        team=team,
        since=since,
        until=until,
        total=work.teams[0] if work.teams else TeamWork(team=team),
        previous=previous[0] if previous else None,
        workers=work.workers,
        days=dict(zip(map(_date, days.tolist()), labels.tolist(), strict=True)),
        confusions=_confusions(parts, mistakes),
        rejections=dict(reasons.most_common(_MAX_LISTED)),
        untimed=work.untimed,
    )


def _mistakes(parts: Parts, rows: Ints) -> list[Mistake]:
    """Return the votes that a reviewer or other people found wrong, on items that have no gold."""
    ledger, results = parts.ledger, parts.consensus.results
    cells = ints(ledger.votes.cell, rows)
    is_known = whole(results.ruled)[cells] | _settled_by_people(parts)[cells]
    differs = is_known & ~agrees_with(parts, rows, floats(results.value, cells))
    differs &= ~whole(ledger.votes.outdated)[rows]  # right or not, it followed other rules
    rejections, gold = ledger.register.rejections, {ledger.items[c] for c in ledger.register.gold}
    rejected = np.isin(rows, list(rejections))  # also where the worker has since answered again
    mistakes = []
    for place in np.flatnonzero(differs | rejected).tolist():
        row, cell = int(rows[place]), int(cells[place])
        (item, view), time = ledger.place_of(cell), ledger.votes.time[row]
        if item in gold:
            continue
        label, reason = parts.beliefs.label_of(row), ""
        found_by: FoundBy = "ruling" if results.ruled[cell] else "consensus"
        if rejected[place]:
            rejection = rejections[row][-1]
            found_by, label, reason = "rejection", rejection.label, rejection.reject.reason
        answer = parts.beliefs.view_of(cell).spell(results.value[cell])
        mistakes.append(
            Mistake(
                item=item,
                view=view,
                label=label,
                expected=answer if is_known[place] and answer != label else None,
                found_by=found_by,
                reason=reason,
                time=None if isnan(time) else time,
            )
        )
    return mistakes


def _settled_by_people(parts: Parts) -> Bools:
    """Say for each cell whether it is settled on a true answer, which several people gave."""
    ledger, results, count = parts.ledger, parts.consensus.results, len(parts.ledger.items)
    rows = all_votes(ledger)
    rows = rows[_is_person(parts, rows) & ledger.is_counted(rows)]
    cells = ints(ledger.votes.cell, rows)
    people = np.bincount(cells, agrees_with(parts, rows, floats(results.value, cells)), count)
    has_truth = np.array([not ledger.policy.is_subjective(view) for view in ledger.views], bool)
    settled: Bools = whole(results.stage)[:count] & STATUS_MASK == SETTLED
    settled &= (people >= _MIN_PEOPLE) & has_truth[whole(ledger.cells.view)[:count]]
    return settled


def _is_person(parts: Parts, rows: Ints) -> Bools:
    return ~np.isin(ints(parts.ledger.votes.worker, rows), parts.beliefs.sources.models())


def _confusions(parts: Parts, mistakes: list[Mistake]) -> list[Confusion]:
    classes = {view.name: set(view.book.classes()) for view in parts.beliefs.views}
    counts = Counter(
        (each.view, each.label, each.expected)
        for each in mistakes
        if each.expected is not None and {each.label, each.expected} <= classes[each.view]
    )
    return [Confusion(*pair, count) for pair, count in counts.most_common(_MAX_LISTED)]


def _date(day: float) -> str:
    return datetime.fromtimestamp(day * _DAY_S, UTC).date().isoformat()
