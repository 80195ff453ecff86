"""Gather a worker's votes, each with the gold or the peers that may be evidence against it."""

import numpy as np

from streamer.arrays import Bools, Floats, Ints, Records
from streamer.core.compiled import compiled_in_place
from streamer.core.fit.beliefs import MAX_PEERS, Beliefs
from streamer.core.fit.tables import BeliefArrays, gather_ballots
from streamer.core.kinds.alternatives import Cases
from streamer.core.kinds.ballots import INDEPENDENT, MODELS, Ballots
from streamer.core.kinds.correlation import discount
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats, ints
from streamer.core.ledger.votes import LedgerArrays

_RUN_CORRELATION = 0.1  # between a worker's errors on consecutive items of one topic
_LEAST_WEIGHT = 0.2  # so that a job on a single topic still finds its spammers


def cases_of(ledger: Ledger, beliefs: Beliefs, rows: Ints) -> tuple[Bools, Cases]:
    """Return which of the votes have gold or admissible peers, and the cases of those.

    Peers count once the crowd is shown to agree. A bloc that was found counts once known answers
    have shown it right or wrong, and a declared group does not count alone until then.
    """
    cells, named = ints(ledger.votes.cell, rows), beliefs.sources.named
    gold, views = floats(beliefs.truths.gold, cells), ints(ledger.cells.view, cells)
    usable = np.zeros(len(rows), np.bool_)
    for index in np.unique(views).tolist():
        found = beliefs.views[index].findings
        if not found.at_chance:
            fair_gold = ~np.isin(cells, found.set_aside) if found.set_aside else True
            usable |= (views == index) & np.where(np.isnan(gold), found.agreed, fair_gold)
    sources = np.zeros((2, named.count), np.bool_)  # whether each is left out, and may stand alone
    sources[0, [MODELS, *named.found.keys() - named.findings.keys()]] = True
    sources[1, [INDEPENDENT, *named.findings]] = True
    room = int(np.minimum(ints(ledger.cells.labels, cells), MAX_PEERS).sum()) + len(rows)
    ballots, ends = np.zeros(room, Ballots.blank.dtype), np.zeros(len(rows) + 1, np.intp)
    _gather(ledger.arrays(), beliefs.arrays(), rows, usable, sources, ballots, ends)
    ends = np.append(0, ends[1:][usable])
    return usable, Cases(ballots[: ends[-1]], ends, gold[usable])


@compiled_in_place
def _gather(
    facts: LedgerArrays,
    beliefs: BeliefArrays,
    rows: Ints,
    usable: Bools,
    sources: Bools,
    ballots: Records,
    ends: Ints,
) -> None:
    """Fill `ballots` with each usable vote and then its peers. Clear `usable` if it has none."""
    for case, row in enumerate(rows):
        ends[case + 1] = start = ends[case]
        if not usable[case]:
            continue
        vote, judgement, own = facts.votes[row], beliefs.judgements[row], ballots[start]
        own.row, own.skill, own.code = row, judgement.skill, judgement.code
        own.slot, own.number = beliefs.scores[judgement.skill].slot, judgement.number
        own.source, own.share, own.counted = beliefs.by_worker[vote.worker].source, 1.0, True
        stop, suffices = start + 1, beliefs.truths[vote.cell].gold == beliefs.truths[vote.cell].gold
        count = 0 if suffices else gather_ballots(facts, beliefs, vote.cell, MAX_PEERS, 0)[0]
        for place in range(count):
            ballot = beliefs.ballots[place]
            ballot.source = beliefs.by_worker[facts.votes[ballot.row].worker].source
            is_other = ballot.source == INDEPENDENT or ballot.source != own.source
            if ballot.row == row:
                own.share, own.counted = ballot.share, ballot.counted
            elif ballot.counted and is_other and not sources[0, ballot.source]:
                ballots[stop] = ballot
                suffices |= sources[1, ballot.source] or ballot.source != ballots[start + 1].source
                stop += 1
        usable[case], ends[case + 1] = suffices, stop if suffices else start


def weights_of(ledger: Ledger, rows: Ints) -> Floats:
    """Return what each of a worker's votes counts for, where an independent one counts 1.

    Answers in an item's several views may be one act. And a worker who reads one topic differently
    does so on all its items: those in a row are discounted, as far as a least weight.
    """
    cells, topics = ints(ledger.votes.cell, rows), ints(ledger.votes.topic, rows)
    weights: Floats = 1 / ints(ledger.cells.views, cells)
    if ledger.catalogue:
        about = (ledger.catalogue.get(ledger.items[cell]) for cell in cells.tolist())
        announced = np.unique(["", *(each.topic if each else "" for each in about)], False, True)[1]
        topics = np.where(topics, topics, -announced[1:])
    if topics.any():
        run = (np.diff(topics, prepend=0) != 0).cumsum()
        length = np.bincount(run, weights)[run]
        weights *= np.where(topics, discount(_RUN_CORRELATION, length).clip(_LEAST_WEIGHT), 1.0)
    return weights
