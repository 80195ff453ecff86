"""Compare each bloc's answers in one view with the other people's, and with the known answers."""

from typing import NamedTuple

import numpy as np

from streamer.arrays import Bools, Floats, Ints, sums
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.rulings import corrections, fairness
from streamer.core.fit.sources import BlocComparison, Example
from streamer.core.fit.view import View
from streamer.core.fit.window import KEPT
from streamer.core.kinds.ballots import INDEPENDENT, MODELS
from streamer.core.kinds.optional import Composite
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats, ints, whole

_RIVALS = 4  # a cell's commonest labels, among which the others' answer is sought
_EXAMPLES = 5
_SLOW_VOTES = 4_096  # the latest, where comparing two labels is costly


class Sides(NamedTuple):
    """One row for each cell and bloc that has a vote in it, in the order of the cells."""

    cell: Ints
    source: Ints
    answer: Floats  # the bloc's commonest label
    others: Floats  # the other people's, or NaN
    divides: Bools
    backing: Ints  # the votes for the weaker of the two
    pairs: Floats  # of members, each with the next
    alike: Floats  # those that match


def sides_in(ledger: Ledger, beliefs: Beliefs, view: View) -> Sides:
    """Return how the blocs stand in a view's latest cells. A banned member's votes are included."""
    rows = ledger.current(ledger.rows_of_view(view.index, view.findings.frozen_before))
    rows = rows[-(_SLOW_VOTES if isinstance(view.model, Composite) else KEPT) :]
    worker = ints(ledger.votes.worker, rows)
    source = ints(beliefs.sources.by_worker.source, worker)
    banned = whole(ledger.voters.banned)[worker]
    is_peer = (source != INDEPENDENT) | ~banned
    cell = ints(ledger.votes.cell, rows[is_peer])
    source = source[is_peer]
    value = beliefs.values_of(view, rows[is_peer])
    if not len(tied := np.flatnonzero(source)):
        none = np.zeros(0)
        return Sides(tied, tied, none, none, none > 0, tied, none, none)
    values, code = np.unique(value, return_inverse=True)
    size, sources = len(values), beliefs.sources.named.count
    keys, row = np.unique(cell[tied] * sources + source[tied], return_inverse=True)
    own, everyone = _Counts(row, code[tied], size), _Counts(cell, code, size, source != MODELS)
    cell, places = keys // sources, np.arange(len(keys))[:, None]

    answer, rivals = own.commonest(places, 1), everyone.commonest(cell[:, None], _RIVALS)
    people = (keys % sources != MODELS)[:, None]
    outside = everyone.of(cell[:, None], rivals) - own.of(places, rivals) * people
    with_it = (everyone.of(cell[:, None], answer) - own.of(places, answer) * people)[:, 0]
    most, answers = outside.max(axis=1), values[answer[:, 0]]
    others = np.where(most > 0, values[rivals[places[:, 0], outside.argmax(axis=1)]], np.nan)
    divides = (most > with_it) & ~view.match_all(answers, others)

    order = np.argsort(row, kind="stable")
    row, said = row[order], value[tied[order]]
    paired = np.flatnonzero(row[1:] == row[:-1])
    alike = sums(row[paired], view.match_all(said[paired], said[paired + 1]), len(keys))
    backing = np.minimum(most, own.of(places, answer)[:, 0])
    pairs = np.bincount(row).astype(np.float64) - 1
    return Sides(cell, keys % sources, answers, others, divides, backing, pairs, alike)


def dividing_cells(ledger: Ledger, beliefs: Beliefs, view: View) -> Ints:
    """Return, in order, the cells on which a bloc that is not yet shown right or wrong differs."""
    if not (undecided := beliefs.sources.undecided()):
        return np.zeros(0, np.intp)
    sides = sides_in(ledger, beliefs, view)
    return np.unique(sides.cell[sides.divides & np.isin(sides.source, undecided)])


def compare_blocs(ledger: Ledger, beliefs: Beliefs, view: View) -> dict[int, BlocComparison]:
    """Return by source how each bloc compares with the others in a view."""
    sides, count = sides_in(ledger, beliefs, view), beliefs.sources.named.count
    ruling, gold = (
        floats(each, sides.cell) for each in (beliefs.truths.ruling, beliefs.truths.gold)
    )
    known, weight = np.where(np.isnan(ruling), gold, ruling), sides.divides * 1.0
    if len(ruled := np.flatnonzero(sides.divides & ~np.isnan(ruling) & np.isnan(gold))):
        corrects = corrections(ledger, beliefs, sides.cell[ruled])
        weight[ruled] = fairness(
            np.unique(sides.cell[sides.divides]).searchsorted(sides.cell[ruled]), corrects
        )
    right, wrong = (weight * view.match_all(each, known) for each in (sides.answer, sides.others))
    columns = sides.pairs, sides.alike, ~np.isnan(sides.others), sides.divides, right, wrong
    totals = np.rint([sums(sides.source, column, count) for column in columns]).astype(int).T
    found = {
        source: BlocComparison(*totals[source].tolist())
        for source in np.unique(sides.source).tolist()
    }

    shown = np.flatnonzero(sides.divides)
    shown = shown[np.lexsort((-sides.backing[shown], ~np.isnan(known[shown]), sides.source[shown]))]
    nth = np.arange(len(shown)) - sides.source[shown].searchsorted(sides.source[shown])
    for row in shown[nth < _EXAMPLES].tolist():
        labels = (view.brief(float(each[row])) for each in (sides.answer, sides.others))
        found[int(sides.source[row])].examples.append(Example(int(sides.cell[row]), *labels))
    return found


class _Counts:
    """How often each code comes in each of many lots."""

    def __init__(self, lot: Ints, code: Ints, size: int, counted: Bools | None = None) -> None:
        self._size = size
        self._keys, place = np.unique(lot * size + code, return_inverse=True)
        self._counts = np.bincount(place, counted).astype(np.intp)

    def of(self, lot: Ints, code: Ints) -> Ints:
        """Return the counts of some codes in their lots."""
        keys = lot * self._size + code
        place = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[place] == keys, self._counts[place], 0)

    def commonest(self, lot: Ints, count: int) -> Ints:
        """Return (lot, rank) codes. A lot with too few repeats its last."""
        lots = self._keys // self._size
        ranked = self._keys[np.lexsort((-self._counts, lots))] % self._size
        first, end = (lots.searchsorted(lot, side) for side in ("left", "right"))
        found: Ints = ranked[np.minimum(first + np.arange(count), end - 1)]
        return found
