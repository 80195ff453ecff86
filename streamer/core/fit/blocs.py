"""At a refit, find the groups of workers who err together in a view, and tie their members.

The workers are split in two for as long as `split` proves that each side has answers of its own.
Agreement cannot say which of the resulting sides is right, so the largest is taken for the crowd,
unless known answers say otherwise. The rest are blocs.
"""

from collections.abc import Iterable, Sequence
from math import sqrt

import numpy as np

from streamer.arrays import Bools, Floats, Ints
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.sources import Group
from streamer.core.fit.split import ClassVotes, Split, numbered
from streamer.core.fit.suspects import attentive, suspects
from streamer.core.fit.view import View
from streamer.core.fit.window import KEPT, IndexedWindow
from streamer.core.kinds.ballots import INDEPENDENT
from streamer.core.kinds.optional import ReducesToClasses
from streamer.core.ledger.table import floats

_FIRST_SEARCH = 100  # labels
_GROWTHS = (1_000, 0.15), (8_000, 0.4), (np.inf, 1.0)  # up to so many labels, between searches
_GROWTH_WHEN_ASKED = 0.1
_LONGEST_WAIT = 2 * KEPT  # labels

MAX_SPLITS = 12
MAX_CLASSES = 8  # more are folded together
LEAST_LABELS = 5  # from a worker
_LEAST_VOTES = 90  # from such workers, three or more to an item
LEAST_EXCESS = 0.15  # of the more alike side
_OTHERS_EXCESS = 0.04
_ERRORS = 2.5  # standard ones
_COPIES = 0.7  # cohesion
_KEPT = 0.5  # of each threshold, for a bloc that has passed them before
_HOPELESS = 0.04  # excess of a first guess
_ROUNDS = 6
_LIKELY, _SURE = 0.7, 3.0  # log odds of membership
_OVERTURNING = 10  # known answers


def is_search_due(view: View) -> bool:
    """Say whether the refit that is about to start should look for workers who share a source."""
    arrived, last = view.row.arrived, view.findings.searched_at
    growth = next(growth for labels, growth in _GROWTHS if last < labels)
    if arrived < view.row.refit_at:  # something asked for this refit, perhaps the end of a file
        return arrived >= _FIRST_SEARCH and arrived - last >= _GROWTH_WHEN_ASKED * min(last, KEPT)
    return arrived >= _FIRST_SEARCH and arrived - last >= min(growth * last, _LONGEST_WAIT)


def search(beliefs: Beliefs, view: View, gathered: IndexedWindow) -> None:
    """Find a view's blocs afresh, and share out the window's votes by them.

    Models and declared groups are already tied, and are left out.
    """
    sources, window = beliefs.sources, gathered.window
    free = np.isin(window.source, [INDEPENDENT, *sources.named.found])
    ruling = floats(beliefs.truths.ruling, gathered.cells)
    known = np.where(np.isnan(ruling), window.gold, ruling)
    had_some, former, groups = bool(sources.named.found), sources.found_in(view.index), []
    classes = (window.code, known) if view.classes() else None
    if isinstance(view.model, ReducesToClasses):
        classes = view.model.as_classes(window, known)
    if classes:
        votes = window.cell[free], gathered.workers[free], classes[0][free]
        groups = find_blocs(*votes, classes[1], former)
    sources.tie(view.index, groups)
    if had_some or sources.named.found:
        sources.mark_viewpoints({each.index for each in beliefs.views if each.row.subjective})
        shares = sources.shares(window.cell, gathered.workers, window.is_counted, window.cells)
        gathered.shares, window.share, window.source = shares, shares.share, shares.source
        window.peers, window.voices = shares.peers, shares.voices


def find_blocs(
    cell: Ints, worker: Ints, code: Ints, known: Floats, former: Sequence[Ints] = ()
) -> list[Group]:
    """Return the blocs among some votes. `known` has each cell's known class, or NaN.

    `former` are the blocs found before. They need less evidence to stay than to be found.
    """
    workers = max(int(each.max(initial=0)) for each in (worker, *former)) + 1
    kept = np.flatnonzero(np.bincount(worker)[worker] >= LEAST_LABELS)
    kept = kept[np.bincount(cell[kept])[cell[kept]] > 2]
    if len(kept) < _LEAST_VOTES:
        return [Group(members, None) for members in former]
    kept = kept[np.argsort(cell[kept], kind="stable")]
    codes, classes = _folded(code[kept])
    votes = ClassVotes(numbered(cell[kept]), worker[kept], codes, workers, classes)
    rest = np.ones(workers, np.bool_)
    is_attentive = attentive(votes)
    is_attentive[np.concatenate([kept[:0], *former])] = True
    votes = votes.where(is_attentive[votes.worker])

    untested, sides, before = [], [], np.zeros(workers, np.bool_)
    for members in former:
        seed = np.isin(np.arange(workers), members) & rest
        before |= seed
        among = votes.where(rest[votes.worker])
        if not Split(among, seed).testable:
            untested.append(Group(np.flatnonzero(seed), None))
            rest &= ~seed
        elif split := _prove(among, seed, _KEPT):
            sides.append(split.members & rest)
            rest &= ~split.members
    sides = _divide(votes, [rest, *sides])
    if len(sides) == 1:
        return untested

    def champion(one: Bools, other: Bools) -> Bools:
        both = (one | other)[worker]
        lead = _lead(cell[both], other[worker[both]], code[both], known)
        return other if (lead or _larger(votes, other, one)) > 0 else one

    crowd = sides[0]
    for side in sides[1:]:
        crowd = champion(crowd, side)
    groups = [_settle(votes, side, crowd, before) for side in sides if side is not crowd]
    return [group for group in groups + untested if len(group.members) > 1]


def _folded(code: Ints) -> tuple[Ints, int]:
    """Return the classes numbered by frequency and dealt into a few, and how many those are."""
    given = np.bincount(code)
    rank = np.argsort(np.argsort(-given, kind="stable"))
    return (rank % MAX_CLASSES)[code], min(int(np.count_nonzero(given)), MAX_CLASSES)


def _divide(votes: ClassVotes, waiting: list[Bools]) -> list[Bools]:
    """Split the sides until none can be."""
    sides: list[Bools] = []
    while waiting:
        side = waiting.pop(0)
        among, cleared = votes.where(side[votes.worker]), np.zeros_like(side)
        room = len(sides) + len(waiting) < MAX_SPLITS and len(among.cell)
        seeds: Iterable[Bools] = suspects(among, cleared) if room else ()
        for seed in seeds:
            if split := _prove(among, seed & side, 1.0, cleared=cleared):
                waiting += [side & ~split.members, side & split.members]
                break
        else:
            sides.append(side)
    return sides


def _prove(
    votes: ClassVotes,
    seed: Bools,
    strictness: float,
    cleared: Bools | None = None,
) -> Split | None:
    """Grow a guess into the group that it points to, and return that if it passes the test."""
    split = Split(votes, seed)
    for _ in range(_ROUNDS):
        if not split.testable or split.excess.size < _HOPELESS:
            return None
        odds = np.minimum(split.log_odds(0.6), split.log_odds() - split.others_log_odds())
        members = odds > max(_LIKELY, split.rarity() / 2)
        if np.array_equal(members, split.members):
            break
        split = Split(votes, members)
    if cleared is not None:
        cleared |= split.members
    return split if split.testable and _is_real(split, strictness) else None


def _is_real(split: Split, strictness: float) -> bool:
    """Say whether each side surely has answers of its own, and one of them many.

    Experts among workers who guess on hard items have an excess too. But those workers then agree
    with the experts more than with each other, and the experts are seldom as alike as copies.
    """
    weak, strong = sorted((split.excess, split.others_excess), key=lambda each: each.size)
    by_chance = 1 + split.best_by_chance()
    return (
        strong.size > strictness * max(LEAST_EXCESS + 2 * strong.error, by_chance * strong.error)
        and weak.size > strictness * max(_OTHERS_EXCESS, _ERRORS * weak.error)
        and (strong.cohesion > _COPIES * sqrt(strictness) or split.loyalty() > _ERRORS * strictness)
    )


def _larger(votes: ClassVotes, one: Bools, other: Bools) -> float:
    """Return by how much one side outnumbers another. The more alike counts as somewhat fewer."""
    split = Split(votes.where((one | other)[votes.worker]), one)
    if not split.testable:
        return float(one.sum() - other.sum())
    log_odds = split.log_odds() - split.others_log_odds()
    sides = (log_odds > _LIKELY, split.excess), (log_odds < -_LIKELY, split.others_excess)
    first, second = (int(side.sum()) * sqrt(1.02 - excess.alike) for side, excess in sides)
    return first - second


def _lead(cell: Ints, inside: Bools, code: Ints, known: Floats) -> int:
    """Return 1 if known answers prove the inside right, -1 if they prove the rest right, or 0.

    People give answers where the consensus is wrong, which tells against whichever side it follows.
    So it takes many, and only those count that a side fails with two votes or more and no dissent.
    """
    tested = ~np.isnan(known[cell])
    cell, inside, right = cell[tested], inside[tested], (code == known[cell])[tested]
    (votes, hits), (others, other_hits) = (
        [np.bincount(cell, chosen, len(known)) for chosen in (side, side & right)]
        for side in (inside, ~inside)
    )
    won = int(((others > 1) & (other_hits == 0) & (2 * hits > votes)).sum())
    lost = int(((votes > 1) & (hits == 0) & (2 * other_hits > others)).sum())
    return int(np.sign(won - lost)) * (abs(won - lost) >= max(_OVERTURNING, 3 * sqrt(won + lost)))


def _settle(votes: ClassVotes, side: Bools, crowd: Bools, before: Bools) -> Group:
    """Return those of a side who surely follow its source rather than the crowd."""
    split = Split(votes.where((side | crowd)[votes.worker]), side)
    if not split.testable:
        return Group(np.flatnonzero(side & before), None)
    if not _is_real(split, _KEPT):
        return Group(np.zeros(0, np.intp), None)
    sure = side & (split.log_odds() + (_SURE + _LIKELY) * before > _SURE + split.rarity() / 2)
    return Group(np.flatnonzero(sure), split.excess.cohesion)
