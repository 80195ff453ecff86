"""Fit the model of pairs to a window of votes, afresh each time."""

from collections.abc import Callable
from functools import cache

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from streamer.arrays import Bools, Floats, Ints, sums
from streamer.core.kinds.agreement import class_agreement
from streamer.core.kinds.barring import Barring
from streamer.core.kinds.base import Crowd, Fit, Window
from streamer.core.kinds.classes.pattern import typical_workers
from streamer.core.kinds.pairs import strengths
from streamer.core.kinds.pairs.codebook import MAX_MEMBERS, TIE_CODE
from streamer.core.kinds.pairs.margins import TIE, Choices, Sight, outcome_of
from streamer.core.kinds.pairs.ranking import Games
from streamer.core.kinds.pairs.weighing import (
    ATTENDED,
    COLUMNS,
    DECIDED,
    LEFT,
    LEFT_DUE,
    Manner,
    Votes,
    Weighing,
    normalised,
    typical_of,
)

_ROUNDS, _SIGHT_EVERY = 32, 4
_SIGHT_CELLS = 3_000  # that the sight is chosen on
_SIGHTS = {
    "ranked": (0.0, 0.2, 0.4, 0.6, 0.75, 0.85, 0.92, 0.96, 0.99),
    "noise": (0.03, 0.1, 0.2, 0.3, 0.42, 0.6, 0.85, 1.2, 1.7),
    "band": (0.0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45),
    "upsets": (0.01, 0.03, 0.1, 0.3),
}
_CAUTION = 0.03  # a pair that stays doubtful is a close one, so each vote adds a little less
_SIGHT_STEP = 0.5  # what a step must gain, in log likelihood


class Memory(Struct):
    """The crowd and the members, at the last refit. A pair's key is from `key_of`."""

    sight: Sight = field(default_factory=Sight)
    counts: list[float] = field(default_factory=lambda: [0.0] * COLUMNS)
    typical: list[float] = field(
        default_factory=lambda: [0.0] * COLUMNS
    )  # less the least attentive
    strengths: dict[int, list[float]] = {}  # by member: its summed messages
    messages: dict[int, list[float]] = {}  # by pair: a cell's mean messages to both members
    games: dict[int, list[float]] = {}  # by pair: see `ranking.Games`
    frozen_strengths: dict[int, list[float]] = {}  # from votes that refits no longer cover
    frozen_games: dict[int, list[float]] = {}

    def others(self, members: Ints) -> Floats:
        """Return (moment, 2, cell): the messages to these members, less those of one cell."""
        summed = rows_of(self.strengths, members.ravel(), 2).T.reshape(2, 2, -1)
        found: Floats = summed - rows_of(self.messages, key_of(members), 4).T.reshape(2, 2, -1)
        return found


def key_of(members: Ints) -> Ints:
    """Return one number for each pair of (2, n) members."""
    found: Ints = members[0] * MAX_MEMBERS + members[1]
    return found


def rows_of(table: dict[int, list[float]], keys: Ints, width: int) -> Floats:
    """Return these keys' rows, with zeros for those that are missing."""
    blank = [0.0] * width
    return np.array([table.get(key, blank) for key in keys.tolist()]).reshape(-1, width)


def fit_pairs(before: Memory, crowd: Crowd, window: Window) -> tuple[Memory, Fit]:
    """Return the new memory and the fit. Set `crowd`, and the skills' counts."""
    choices, cell, skill = Choices.of(window.code, window.number), window.cell, window.skill
    members = np.zeros((2, window.cells), dtype=np.intp)
    members[:, cell] = choices.members
    weight, gold = window.share * window.is_counted, outcome_of(window.gold, members)
    barring = Barring(window.source, cell) if window.source.any() else None
    votes = Votes(choices, cell, weight * ~window.is_model, gold, barring)
    named, places = np.unique(members.ravel(), return_inverse=True)
    places, known = places.reshape(2, -1), rows_of(before.frozen_strengths, named, 2).T
    frozen = np.array([each.learned.frozen for each in window.skills])
    hints = np.array([each.skill_hint for each in window.skills])[skill]
    own = np.arange(len(cell)) < window.own
    judged, allowed = ((window.peers > 0) | (gold[cell] >= 0)) & own, votes.allowed()

    sight, messages = Sight(), np.zeros((2, *members.shape))
    counts, added = frozen, np.zeros((len(cell), COLUMNS))
    for done in range(_ROUNDS):
        pooled = counts[~window.left_out].sum(axis=0)
        manner = Manner.of(counts[skill] - added, pooled, choices.side, hints)
        others = (known + strengths.totals(places, messages, len(named)))[:, places] - messages
        if done % _SIGHT_EVERY == _SIGHT_EVERY - 1:
            sight = _better_sight(sight, votes, manner, *strengths.gap_of(others))
        prior = sight.prior(*strengths.gap_of(others))
        weighing = Weighing(votes, sight, manner, prior)
        likelihood = normalised(weighing.evidence + allowed)
        messages = strengths.sent(messages, others, likelihood, sight)
        added = weighing.counts() * judged[:, None]
        counts = frozen + _summed(skill, added, len(frozen))
        tied = prior[-1] * likelihood[-1] / (prior * likelihood).sum(axis=0)
        sight = replace(sight, ties=float((tied.sum() + 0.5) / (window.cells + 10)))

    leaving = np.arange(len(cell)) < window.leaving
    kept = frozen + _summed(skill[leaving], added[leaving], len(frozen))
    for each, now, old in zip(window.skills, counts.tolist(), kept.tolist(), strict=True):
        each.learned.counts, each.learned.frozen = now, old
    if window.is_model.any():
        votes = votes._replace(weight=weight)
        weighing = Weighing(votes, sight, manner, prior)
    able = np.flatnonzero(~window.left_out)
    able = able[typical_workers(counts[able, ATTENDED], counts[able, :DECIDED].sum(axis=1))]
    typical = counts[able].sum(axis=0)
    games = _games(votes, manner, counts[skill], pooled)
    keys, gone = key_of(members), sums(cell, leaving, window.cells) / np.bincount(cell)
    by_member, repeats = messages.reshape(2, -1).T, np.unique(keys, return_inverse=True)[1]
    left = np.tile(gone, 2)
    memory = Memory(
        sight,
        pooled.tolist(),
        typical.tolist(),
        _plus(before.frozen_strengths, members.ravel(), by_member),
        _plus({}, keys, messages.reshape(4, -1).T / np.bincount(repeats)[repeats, None]),
        _plus(before.frozen_games, keys[cell[own]], games[own]),
        _plus(before.frozen_strengths, members.ravel(), by_member * left[:, None], left > 0),
        _plus(before.frozen_games, keys[cell], games, leaving),
    )
    return memory, _fit_of(weighing, members, crowd, typical, window, judged & np.isin(skill, able))


def _fit_of(
    weighing: Weighing, members: Ints, crowd: Crowd, pooled: Floats, window: Window, judged: Bools
) -> Fit:
    """`pooled` are the typical workers' counts, and `judged` their votes that could be."""
    votes, own, standing = weighing.votes, window.own, window.is_counted & ~window.is_model
    right, _, certainty = weighing.scores()
    sure = certainty * judged * standing
    crowd.accuracy = float((sure @ right + 1.6) / (sure.sum() + 2))
    crowd.chance = min(0.5, crowd.accuracy)
    attention, habits = typical_of(pooled)
    crowd.gain, crowd.design_effect = weighing.gain(attention), _CAUTION
    typical = weighing.predicted(Manner(np.array(attention), habits[votes.choices.side]))
    values, chances = best_first(weighing, members)
    return Fit(
        value=values[0],
        confidence=chances[0],
        margin=np.zeros(window.cells),
        right=right[:own],
        certainty=certainty[:own],
        typical=typical[:own],
        agreement=class_agreement(window.cell[standing], _as_first_shown(votes)[standing]),
        runner_up=values[1],
        runner_up_confidence=chances[1],
    )


def _as_first_shown(votes: Votes) -> Ints:
    """Return each vote's side, had its pair been shown as it was to the cell's first worker."""
    flipped, outcome = np.zeros_like(votes.gold), votes.choices.outcome
    flipped[votes.cell[::-1]] = votes.choices.flipped[::-1]
    return np.where(outcome == TIE, TIE, outcome ^ flipped[votes.cell])


def best_first(weighing: Weighing, members: Ints) -> tuple[Floats, Floats]:
    """Return (outcome, cell) values and their chances. A banned worker's vote only breaks a tie."""
    votes, chances = weighing.votes, weighing.outcomes()
    said = sums(
        votes.choices.outcome * members.shape[1] + votes.cell, votes.cell >= 0, chances.size
    )
    order = np.argsort(-chances - 1e-9 * said.reshape(chances.shape), axis=0, kind="stable")
    values = np.vstack([members, np.full(members.shape[1], TIE_CODE)]).astype(np.float64)
    return np.take_along_axis(values, order, 0), np.take_along_axis(chances, order, 0)


def _better_sight(sight: Sight, votes: Votes, manner: Manner, gap: Floats, doubt: Floats) -> Sight:
    """Move each part of the sight in turn, for as long as the votes become more likely."""
    step = len(gap) // _SIGHT_CELLS + 1
    used = votes.cell % step == 0
    choices = Choices(*(each[..., used] for each in votes.choices))
    votes = Votes(choices, votes.cell[used] // step, votes.weight[used], votes.gold[::step])
    manner, allowed = Manner(*(each[used] for each in manner)), votes.allowed()

    @cache
    def evidence(noise: float, band: float) -> tuple[Floats, float]:
        chances = votes.chances(Sight(noise=noise, band=band), manner)
        logs = votes.evidence(chances) + allowed
        return np.exp(logs - logs.max(axis=0)), float(logs.max(axis=0).sum())

    @cache
    def prior(ranked: float, upsets: float) -> Floats:
        return replace(sight, ranked=ranked, upsets=upsets).prior(gap[::step], doubt[::step])

    def likelihood(tried: Sight) -> float:
        scaled, scale = evidence(tried.noise, tried.band)
        joint = scaled * prior(tried.ranked, tried.upsets)
        return scale + float(np.log(joint.sum(axis=0) + 1e-300).sum())

    best = likelihood(sight)
    for name in _SIGHTS:
        sight, best = _climb(sight, best, name, likelihood)
    return sight


def _climb(
    sight: Sight, best: float, name: str, likelihood: Callable[[Sight], float]
) -> tuple[Sight, float]:
    values = _SIGHTS[name]
    start = at = values.index(getattr(sight, name))
    for way in (1, -1):
        while 0 <= at + way < len(values):
            tried = replace(sight, **{name: values[at + way]})
            if (found := likelihood(tried)) < best + _SIGHT_STEP:
                break
            sight, best, at = tried, found, at + way
        if at != start:
            break
    return sight, best


def _games(votes: Votes, manner: Manner, counts: Floats, pooled: Floats) -> Floats:
    """Return (vote, column): what each vote adds to its pair's Games."""
    choices = votes.choices
    weight = votes.weight * np.minimum(manner.attention / typical_of(pooled)[0], 1) ** 2
    lean = (counts[:, LEFT] - counts[:, LEFT_DUE]) / (counts[:, DECIDED] + 50)
    won = np.where(
        choices.outcome == TIE, 0.5, 1 - choices.outcome - lean * (1 - 2 * choices.flipped)
    )
    wins = won * weight
    item_wins, item_weight, voters = (
        sums(votes.cell, each)[votes.cell] for each in (wins, weight, weight > 0)
    )
    items = (weight > 0) / np.maximum(voters, 1)
    squares = wins * item_wins, wins * item_weight, weight * item_weight
    return np.stack(Games(wins, weight, (weight > 0) * 1.0, items, *squares), axis=1)


def _summed(index: Ints, rows: Floats, count: int) -> Floats:
    return np.stack([sums(index, column, count) for column in rows.T], axis=1)


def _plus(
    table: dict[int, list[float]], keys: Ints, rows: Floats, used: Bools | slice = slice(None)
) -> dict[int, list[float]]:
    """Return a table with the rows added at their keys."""
    keys, places = np.unique(keys[used], return_inverse=True)
    summed = rows_of(table, keys, rows.shape[1]) + _summed(places, rows[used], len(keys))
    return table | dict(zip(keys.tolist(), summed.tolist(), strict=True))
