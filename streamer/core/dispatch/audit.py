"""How accurate the delivered labels are, from rulings on a random sample of finished items.

Each item has a fixed place in a shuffled order, and the sample is the start of that order. So it
can be taken in several sittings, and the items that were passed over are known.
"""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from streamer.arrays import Bools, Ints
from streamer.core.api.review import AUDIT_REASON, Accuracy, Audit, Doubt, ReviewItem
from streamer.core.dispatch.consensus import ConsensusTable
from streamer.core.dispatch.review import listed
from streamer.core.dispatch.stopping import SETTLED, STATUS_MASK
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.rulings import value_before
from streamer.core.fit.view import View
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats, whole

_TAIL = 0.025
_MOST_CLASSES = 100  # the commonest


def draw_order(project: str, view: str, items: Iterable[str]) -> Ints:
    """Return the places of the items, shuffled in a way that depends only on their names."""
    salt = f"{project}\0{view}\0"
    keys = b"".join([blake2b((salt + item).encode(), digest_size=8).digest() for item in items])
    return np.argsort(np.frombuffer(keys, ">u8"), kind="stable")


def accuracy_of(items: int, unknown: int, passed_over: int, right: Bools) -> Accuracy:
    """Return the accuracy of some labels, of which those with gold or a ruling are right.

    The `unknown` others are judged by a sample: `right` says whether the crowd had each right. The
    interval is the exact one for drawing without replacement. What was passed over may have been
    so for its answer, so it counts as wrong for the lower bound and as right for the upper.
    """
    sampled, hits = len(right), int(right.sum())
    misses, known, unseen = sampled - hits, items - unknown, unknown - passed_over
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
    k = np.arange(trials, dtype=np.float64)
    ratios = (trials - k) * (k + alpha) / ((k + 1) * (trials - k - 1 + beta))
    logs = np.append(0.0, np.log(ratios).cumsum())
    mass = np.exp(logs - logs.max()).cumsum()
    return int(np.searchsorted(mass, _TAIL * mass[-1]))


def sample_of(
    ledger: Ledger, consensus: ConsensusTable, size: int, view: str | None
) -> list[ReviewItem]:
    """Return the next finished items to audit: up to `size` in a view, or in each in turn."""
    drawn: list[int] = []
    for index, name in enumerate(ledger.views):
        if view in (None, name):
            cells = _finished(ledger, consensus, index)
            cells = _drawn(ledger, name, cells[_unknown(consensus, cells)])
            drawn += cells[:size].tolist()
    return [listed(row, Doubt.AUDIT, AUDIT_REASON) for row in consensus.records(drawn)]


def audits_of(ledger: Ledger, beliefs: Beliefs, consensus: ConsensusTable) -> list[Audit]:
    """Return the accuracy of each view that has a ruling from the audit."""
    sampled: dict[int, dict[int, str]] = {}  # by view and cell, the answer that was judged
    for cell, ruled in ledger.register.rulings.items():
        is_sample = ruled.ruling.reason.startswith(AUDIT_REASON) and consensus.results.stage[cell]
        if is_sample and ruled.before is not None:
            sampled.setdefault(ledger.cells.view[cell], {})[cell] = ruled.before
    return [
        _audit(ledger, beliefs, consensus, beliefs.views[v], sampled[v]) for v in sorted(sampled)
    ]


def _audit(
    ledger: Ledger, beliefs: Beliefs, consensus: ConsensusTable, view: View, sampled: dict[int, str]
) -> Audit:
    cells = _finished(ledger, consensus, view.index)
    unknown, value = _unknown(consensus, cells), floats(consensus.results.value, cells)
    line = _drawn(ledger, view.name, np.union1d(cells[unknown], list(sampled)))
    is_ruled = np.isin(line, list(sampled))
    passed = np.isin(cells, line[: np.flatnonzero(is_ruled)[-1]]) & unknown
    judged = np.array([value_before(beliefs, cell, before) for cell, before in sampled.items()])
    rulings = floats(consensus.results.value, np.array(list(sampled)))
    pairs = zip(judged.tolist(), rulings.tolist(), strict=True)
    right = np.array([a == a and view.model.matches(a, b) for a, b in pairs], np.bool_)

    def among(own: Bools, drawn: Bools) -> Accuracy:
        items, rest, skipped = (int(each.sum()) for each in (own, own & unknown, own & passed))
        return accuracy_of(items, rest, skipped, right[drawn])

    values, counts = np.unique(np.append(value, judged), return_counts=True)
    known, classes = set(view.book.classes()), {}
    for each in values[np.argsort(-counts, kind="stable")[:_MOST_CLASSES]].tolist():
        if each == each and (name := view.model.spell(each)) in known:
            classes[name] = among(value == each, judged == each)
    overall = among(np.ones_like(unknown), np.ones_like(right))
    return Audit(view=view.name, overall=overall, classes=classes, passed_over=int(passed.sum()))


def _finished(ledger: Ledger, consensus: ConsensusTable, view: int) -> Ints:
    count = len(ledger.items)
    finished = whole(consensus.results.stage)[:count] & STATUS_MASK >= SETTLED
    return np.flatnonzero(finished & (whole(ledger.cells.view)[:count] == view))


def _unknown(consensus: ConsensusTable, cells: Ints) -> Bools:
    unknown: Bools = ~whole(consensus.results.gold)[cells] & ~whole(consensus.results.ruled)[cells]
    return unknown


def _drawn(ledger: Ledger, view: str, cells: Ints) -> Ints:
    return cells[draw_order(ledger.name, view, (ledger.items[cell] for cell in cells.tolist()))]
