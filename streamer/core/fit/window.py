"""Gather the votes that a refit covers: a view's latest, and older ones on the same items."""

import numpy as np
from msgspec import Struct

from streamer.arrays import Ints
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.sources import Shares
from streamer.core.fit.tables import CROWDED
from streamer.core.fit.view import View
from streamer.core.kinds.fitting import Window
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats, ints, whole

KEPT = 131_072  # votes that stay in the window; those before them go into frozen totals


class IndexedWindow(Struct):
    """A window, with the way back to the project's own numbering."""

    window: Window
    rows: Ints  # (vote,)
    workers: Ints  # (vote,)
    cells: Ints  # (cell,)
    shares: Shares


def gather(ledger: Ledger, beliefs: Beliefs, view: View) -> IndexedWindow | None:
    """Return a view's window, and drop the votes that leave it. None if it has no votes."""
    votes, judgements = ledger.votes, beliefs.judgements
    listed = ledger.rows_of_view(view.index, view.findings.frozen_before)
    if excess := 0 if view.keeps_all else max(len(listed) - KEPT, 0):
        view.findings.frozen_before = int(listed[excess])
    own = ledger.current(listed)
    if not len(own):
        return None
    rows = np.concatenate([own, _older(ledger, listed, own)])
    cells, cell = renumbered(ints(votes.cell, rows))
    indexes, skill = renumbered(ints(judgements.skill, rows))
    skills = [beliefs.skills[index] for index in indexes.tolist()]
    owners = np.array([each.worker for each in skills])
    banned = whole(ledger.voters.banned)[owners]
    workers, is_counted = owners[skill], ledger.is_counted(rows)
    shares = beliefs.sources.shares(cell, workers, is_counted, len(cells))
    window = Window(
        cell=cell,
        skill=skill,
        code=ints(judgements.code, rows),
        number=floats(judgements.number, rows),
        is_counted=is_counted,
        share=shares.share,
        source=shares.source,
        peers=shares.peers,
        voices=shares.voices,
        own=len(own),
        leaving=len(ledger.current(listed[:excess])),
        gold=(gold := floats(beliefs.truths.gold, cells)),
        all_gold=gold,
        is_outvoted=np.zeros(len(cells), np.bool_),
        ruling=floats(beliefs.truths.ruling, cells),
        skills=skills,
        banned=banned,
    )
    return IndexedWindow(window, rows, workers, cells, shares)


def renumbered(numbers: Ints) -> tuple[Ints, Ints]:
    """Return the distinct numbers in order, and each number's place among them."""
    seen = np.zeros(numbers.max() + 1, np.bool_)
    seen[numbers] = True
    return np.flatnonzero(seen), (seen.cumsum() - 1)[numbers]


def _older(ledger: Ledger, listed: Ints, own: Ints) -> Ints:
    """Return the frozen votes in the cells of `own`, up to a bound for each cell."""
    votes = ledger.votes
    previous = ints(votes.previous, listed)
    hop = previous[(previous >= 0) & (previous < listed[0])]
    hop = hop[np.isin(ints(votes.cell, hop), ints(votes.cell, own))]
    found = [hop]
    while len(hop) and len(found) < CROWDED:
        hop = ints(votes.previous, hop)
        hop = hop[hop >= 0]
        found.append(hop)
    return ledger.current(np.concatenate(found))
