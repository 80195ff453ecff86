"""How accurate the delivered labels are, from random checks.

In streamer's own sample each item has a fixed place in a shuffled order, and the sample is the
start of that order. So it can be taken in several sittings, and the items that were passed over are
known. A user's own sample is taken at their word.
"""

from collections.abc import Callable, Iterable
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from streamer.arrays import Bools, Ints
from streamer.core.api.events import AUDIT_REASON
from streamer.core.api.review import Accuracy, Audit, Doubt, ReviewItem
from streamer.core.dispatch.consensus import ConsensusTable
from streamer.core.dispatch.review import listed
from streamer.core.dispatch.stopping import OPEN, SETTLED, STATUS_MASK
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.rulings import value_before
from streamer.core.fit.view import View
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats, whole

Held = Callable[[str, str], bool]  # of an item and view

_TAIL = 0.025
_MOST_CLASSES = 100  # the commonest


def draw_order(project: str, view: str, items: Iterable[str]) -> Ints:
    """Return the places of the items, shuffled in a way that depends only on their names."""
    salt = f"{project}\0{view}\0"
    keys = b"".join([blake2b((salt + item).encode(), digest_size=8).digest() for item in items])
    return np.argsort(np.frombuffer(keys, ">u8"), kind="stable")


def accuracy_of(
    items: int, unknown: int, passed_over: int, right: Bools, rejected: int = 0
) -> Accuracy:
    """Return the accuracy of some labels, of which those with gold or a ruling are right.

    The `rejected` ones are wrong, and the `unknown` others are judged by a sample: `right` says
    whether the crowd had each right.

    The interval is the exact one for drawing without replacement. What was passed over may have
    been so for its answer, so it counts as wrong for the lower bound and as right for the upper.
    """
    sampled, hits = len(right), int(right.sum())
    misses, known, unseen = sampled - hits, items - unknown - rejected, unknown - passed_over
    low = _quantile(unseen, hits, misses + passed_over + 1) if hits else 0
    high = unknown - (_quantile(unseen, misses, hits + passed_over + 1) if misses else 0)
    estimate = None
    if sampled and passed_over <= sampled:
        estimate = min(max(unknown * hits / sampled, low), high)
    return Accuracy(
        items=items,
        sampled=sampled,
        right=hits,
        accuracy=None if estimate is None or not items else round((known + estimate) / items, 4),
        low=round((known + low) / max(items, 1), 4),
        high=round((known + high) / items, 4) if items else 1.0,
    )


def _quantile(trials: int, alpha: int, beta: int) -> int:
    """Return the lower tail's end of a beta-binomial distribution."""
    from scipy.stats import betabinom  # slow to load, and seldom needed

    mass = betabinom.pmf(np.arange(trials + 1), trials, alpha, beta).cumsum()
    return int(np.searchsorted(mass, _TAIL))


def sample_of(
    ledger: Ledger, consensus: ConsensusTable, size: int, view: str | None
) -> list[ReviewItem]:
    """Return the next finished items to audit: up to `size` in a view, or in each in turn."""
    drawn: list[int] = []
    for index, name in enumerate(ledger.views):
        if view in (None, name):
            cells = _cells_from(ledger, consensus, index, SETTLED)
            cells = _drawn(ledger, name, cells[_unknown(consensus, cells)])
            drawn += cells[:size].tolist()
    return [listed(row, Doubt.AUDIT, AUDIT_REASON) for row in consensus.records(drawn)]


class _Check(NamedTuple):
    """What a random check found of the answer that a cell had."""

    value: float  # of that answer; NaN if the policy no longer allows it
    right: bool
    drawn: bool
    was_open: bool


def audits_of(
    ledger: Ledger, beliefs: Beliefs, consensus: ConsensusTable, held: Held | None = None
) -> list[Audit]:
    """Return the accuracy of each view that has had a random check."""
    by_view: dict[int, dict[int, _Check]] = {}
    for cell, check in _checks(ledger, beliefs, consensus).items():
        if consensus.results.stage[cell]:
            by_view.setdefault(ledger.cells.view[cell], {})[cell] = check
    return [
        _audit(ledger, consensus, beliefs, beliefs.views[v], by_view[v], held)
        for v in sorted(by_view)
    ]


def _checks(ledger: Ledger, beliefs: Beliefs, consensus: ConsensusTable) -> dict[int, _Check]:
    """Return one check for each cell. A rejection of its answer stands, whatever came later."""
    checks = {}
    for cell, ruled in ledger.register.rulings.items():
        if ruled.ruling.random and ruled.before is not None:
            value, view = value_before(beliefs, cell, ruled.before), beliefs.view_of(cell)
            right = value == value and view.matches(value, consensus.results.value[cell])
            checks[cell] = _Check(value, bool(right), ruled.ruling.drawn, ruled.was_open)
    for row, rejections in ledger.register.rejections.items():
        for each in rejections:
            if each.reject.random and each.was_delivered:
                value = value_before(beliefs, cell := ledger.votes.cell[row], each.label)
                checks[cell] = _Check(value, False, each.reject.drawn, each.was_open)
    return checks


def _audit(
    ledger: Ledger,
    consensus: ConsensusTable,
    beliefs: Beliefs,
    view: View,
    checks: dict[int, _Check],
    held: Held | None,
) -> Audit:
    judged, right, is_drawn, was_open = map(np.array, zip(*checks.values(), strict=True))
    with_open = bool(was_open.any())  # such a sample stands for those too
    cells = _cells_from(ledger, consensus, view.index, OPEN if with_open else SETTLED)
    unknown, value = _unknown(consensus, cells), floats(consensus.results.value, cells)
    wrong = [
        ledger.votes.cell[row]
        for row, rejections in ledger.register.rejections.items()
        if rejections[-1].was_delivered and ledger.votes.rejected[row]
    ]
    wrong = [cell for cell in wrong if ledger.cells.newest[cell] < beliefs.truths.open_before[cell]]
    rejected, passed = np.isin(cells, wrong) & unknown, np.zeros(len(cells), np.bool_)
    unknown &= ~rejected
    if len(drawn := np.array(list(checks))[is_drawn]):
        due = _cells_from(ledger, consensus, view.index, SETTLED)
        line = _drawn(ledger, view.name, np.union1d(due[_unknown(consensus, due)], drawn))
        due = np.setdiff1d(line[: np.flatnonzero(np.isin(line, drawn))[-1]], list(checks))
        free = [cell for cell in due.tolist() if not (held and held(*ledger.place_of(cell)))]
        passed = np.isin(cells, free) & unknown

    def among(own: Bools, sampled: Bools) -> Accuracy:
        items, rest, skipped = (int(each.sum()) for each in (own, own & unknown, own & passed))
        found = accuracy_of(items, rest, skipped, right[sampled], int((own & rejected).sum()))
        return replace(found, with_open=with_open)

    values, counts = np.unique(np.append(value, judged), return_counts=True)
    known, classes = set(view.book.classes()), {}
    for each in values[np.argsort(-counts, kind="stable")[:_MOST_CLASSES]].tolist():
        if each == each and (name := view.spell(each)) in known:
            classes[name] = among(value == each, judged == each)
    overall = among(np.ones_like(unknown), np.ones_like(right))
    return Audit(view=view.name, overall=overall, classes=classes, passed_over=int(passed.sum()))


def _cells_from(ledger: Ledger, consensus: ConsensusTable, view: int, status: int) -> Ints:
    """Return a view's cells that have a label, from OPEN on, or that are finished, from SETTLED."""
    count = len(ledger.items)
    reached = whole(consensus.results.stage)[:count] & STATUS_MASK >= status
    return np.flatnonzero(reached & (whole(ledger.cells.view)[:count] == view))


def _unknown(consensus: ConsensusTable, cells: Ints) -> Bools:
    unknown: Bools = ~whole(consensus.results.gold)[cells] & ~whole(consensus.results.ruled)[cells]
    return unknown


def _drawn(ledger: Ledger, view: str, cells: Ints) -> Ints:
    return cells[draw_order(ledger.name, view, (ledger.items[cell] for cell in cells.tolist()))]
