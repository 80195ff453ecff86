"""Each answer that was preferred to another, as a row to train on."""

from collections.abc import Iterator, Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from streamer.arrays import Floats, Ints, sums
from streamer.core.api.evaluation import Preference
from streamer.core.dispatch.results import STEPS
from streamer.core.evaluation.votes import Comparing, CountedVotes, Sided, counted_votes
from streamer.core.fit.view import View
from streamer.core.kinds.skill import Ballot
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats, ints
from streamer.core.parts import Parts

_LEAST_CONFIDENCE = 0.5


@runtime_checkable
class Ordering(Protocol):
    """A model whose answers hold several preferences, each with its own confidence."""

    def chances_above(self, ballots: Sequence[Ballot], winners: Ints, losers: Ints) -> Floats:
        """Return the chance that each winner belongs above its loser, in one cell."""


def preferences_of(parts: Parts) -> Iterator[Preference]:
    """Yield the winners that a counted vote, gold or a ruling chose, and that are likely right."""
    for view in parts.beliefs.views:
        if isinstance(view.book, Comparing) and view.row.labels:
            yield from _preferences_in(parts, view, view.book)


def _preferences_in(parts: Parts, view: View, book: Comparing) -> Iterator[Preference]:
    ledger, results, votes = parts.ledger, parts.consensus.results, counted_votes(parts, view)
    vote, first, second = book.comparisons_in(votes.code)
    cell, published = votes.cell[vote], floats(results.value, votes.cells)
    won = book.wins(published[cell], first, second)
    agrees = book.wins(votes.value[vote], first, second) == won
    kept = ((won == 0) | (won == 1)) & (agrees | ~np.isnan(votes.known[cell]))
    rows = np.column_stack([cell, np.where(won, first, second), np.where(won, second, first)])
    rows, row = np.unique(rows[kept], axis=0, return_inverse=True)
    strength = np.zeros(len(vote))
    if isinstance(book, Sided):
        strength = book.sides_in(votes.code[vote])["strength"] * agrees
    totals, said = (sums(row, each[kept], len(rows)) for each in (strength, strength > 0))
    confidence = _confidences(parts, view, votes, rows)
    for at in np.flatnonzero(confidence >= _LEAST_CONFIDENCE).tolist():
        own, names = int(votes.cells[rows[at, 0]]), [book.names[code] for code in rows[at, 1:]]
        about, texts = ledger.catalogue.get(ledger.items[own]), _texts_of(ledger, own)
        chosen, rejected = map(texts.get, names) if all(map(texts.get, names)) else names
        yield Preference(
            ledger.items[own],
            view.name,
            about.text if about else "",
            chosen or "",
            rejected or "",
            round(float(confidence[at]), 4),
            round(float(totals[at] / said[at]), 2) if said[at] else None,
            *names,
        )


def _confidences(parts: Parts, view: View, votes: CountedVotes, rows: Ints) -> Floats:
    """Return the confidence in each row of (cell, winner, loser). They are in order of cells."""
    confidence = ints(parts.consensus.results.confidence, votes.cells[rows[:, 0]]) / STEPS
    if isinstance(view.model, Ordering):
        cells, starts = np.unique(rows[:, 0], return_index=True)
        for cell, start, stop in zip(cells, starts, [*starts[1:], len(rows)], strict=False):
            if np.isnan(votes.known[cell]):
                ballots = [*parts.beliefs.ballots_in(int(votes.cells[cell])).values()]
                confidence[start:stop] = view.model.chances_above(ballots, *rows[start:stop, 1:].T)
    return confidence


def _texts_of(ledger: Ledger, cell: int) -> dict[str, str]:
    """Return the answers' texts by member. Unless the item says, left is as it was first shown."""
    if (about := ledger.catalogue.get(ledger.items[cell])) is None:
        return {}
    pair = ledger.first_pair_of(about.item, cell)
    return dict(zip(pair or (), (about.left_text, about.right_text), strict=False)) | about.texts
