"""Fit the model of pairs to a window of votes, afresh each time.

EM finds the workers' attention, a coordinate search the hyperparameters, and expectation
propagation the members' strengths, as in TrueSkill (Herbrich, Minka and Graepel, 2006). Each cell's
messages to its two members are kept, so that it can be left out of its own prior.
"""

from collections.abc import Callable
from functools import cache
from math import exp, pi, sqrt
from typing import Any

import numpy as np
from scipy.special import ndtr

from streamer.arrays import Bools, Floats, Ints, Records, sums
from streamer.core.compiled import compiled, compiled_in_place
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.cells import CellBallots
from streamer.core.kinds.fitting import Window, typical_workers
from streamer.core.kinds.pairs import steps
from streamer.core.kinds.pairs.codebook import FIRST, SECOND, TIE
from streamer.core.kinds.pairs.steps import (
    ATTENDED,
    CALLED_TIE,
    CLOSE,
    COLUMNS,
    CUTS,
    GUESSED,
    MIDDLES,
    STATES,
    WINNER,
    Gaussians,
    PairSettings,
    PairTables,
)

_ROUNDS, _SEARCH_EVERY = 21, 3
_SEARCH_CELLS = 2_000
_GRID = {
    "explained": (0.0, 0.1, 0.2, 0.3, 0.4, 0.6, 0.75, 0.85, 0.92, 0.96, 0.99),
    "noise": (0.03, 0.1, 0.2, 0.3, 0.42, 0.6, 0.85, 1.2, 1.7),
    "band": (0.0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.65, 0.9, 1.3),
    "upsets": (0.01, 0.03, 0.1, 0.3),
}
_LEAST_GAIN = 0.5  # in log likelihood, for a step of the search
_FIXED, _REPEATS = 0.75, 2  # members are fixed from this `explained`, up to so many items a pair
_PRIOR_VOTES = 10.0  # behind the crowd's first attention and habits


@cache
def _answers_of(noise: float, band: float) -> Floats:
    first, second = (ndtr((sign * MIDDLES - np.array([[0], [band]])) / noise) for sign in (1, -1))
    by_bin = np.stack([first, second, 1 - first - second], axis=1)
    return np.concatenate([by_bin, np.tile([[0], [0], [1]], (2, 1, 1))], axis=2)


def follow_settings(tables: PairTables) -> None:
    """Set `answers` and `verdicts`.

    Between systems, a margin is a tie if most people would call it one, and it is well inside their
    band. Nearer its edge, those who do choose agree on the winner.
    """
    settings = tables.settings
    tables.answers[:] = _answers_of(settings["noise"], settings["band"])
    attention = settings["attention"]
    ties = attention * _attending(tables)[TIE] + (1 - attention) * settings["habits"][TIE]
    is_level = np.append(np.abs(MIDDLES) <= settings["band"] / 2, True) & (ties > 0.5)
    tables.verdicts[:] = np.where(is_level & ~settings["fixed_members"], TIE, WINNER)


def _attending(tables: PairTables) -> Floats:
    """Return (outcome, state): the chances for a typical worker who attends."""
    rate = tables.settings["tie_rate"]
    found: Floats = (1 - rate) * tables.answers[0] + rate * tables.answers[1]
    return found


def fit_pairs(tables: PairTables, frozen: Records, cells: CellBallots, window: Window) -> Bools:
    """Set all of a view's parameters, and move the leaving votes into the frozen totals.

    `frozen` are the members' messages from earlier windows. Return which skills are typical ones.
    """
    settings, workers, ballots = tables.settings, tables.workers, cells.ballots
    slots = np.array([skill.slot for skill in window.skills])
    choices = tables.choices[ballots["code"][cells.starts[:-1]]]
    by_people = sums(window.cell, window.is_counted & (window.source != MODELS), window.cells) > 0
    informed = np.flatnonzero(by_people | ~np.isnan(window.gold))
    sample = informed[:: len(informed) // _SEARCH_CELLS + 1].copy()
    is_repeated = len(informed) > _REPEATS * len(np.unique(choices["pair"][informed]))
    for name, value in PairSettings.BLANK.items():
        settings[name] = value
    settings["fixed_members"] = False
    follow_settings(tables)
    tables.strengths[: len(frozen)], tables.strengths[len(frozen) :] = frozen, Gaussians.blank
    workers["counts"][slots] = workers["frozen"][slots]
    messages = np.zeros(2 * window.cells, Gaussians.blank.dtype)
    added = np.zeros((len(workers), 2, COLUMNS))  # by votes that stay, and that leave
    for done in range(_ROUNDS):
        if done % _SEARCH_EVERY == 1 and len(sample):
            _search(tables, cells, messages, sample)
        added[:] = 0
        _sweep(tables, cells, messages, window.leaving, added)
        workers["counts"][slots] = workers["frozen"][slots] + added[slots].sum(axis=1)
        pooled = workers["counts"][slots[~window.left_out]].sum(axis=0)
        settings["attention"], settings["habits"] = _crowd_of(pooled)
        ties = pooled[CALLED_TIE] + _PRIOR_VOTES * PairSettings.BLANK["tie_rate"]
        settings["tie_rate"] = ties / (pooled[CLOSE] + _PRIOR_VOTES)
        settings["fixed_members"] = settings["explained"] >= _FIXED and not is_repeated
        follow_settings(tables)
    workers["frozen"][slots] += added[slots, 1]

    members = np.column_stack([choices["first"], choices["second"]]).ravel()
    rows = (2 * choices["pair"][:, None] + np.arange(2)).ravel()
    leaving = sums(window.cell[: window.leaving], np.ones(window.leaving), window.cells)
    leaving = (leaving / np.diff(cells.starts)).repeat(2)
    repeats = np.maximum(sums(rows, np.isin(np.arange(len(rows)) // 2, informed)), 1)
    tables.messages[:] = Gaussians.blank
    for name in Gaussians.fields:
        tables.messages[name][: len(repeats)] = sums(rows, messages[name]) / repeats
        frozen[name] += sums(members, messages[name] * leaving, len(frozen))

    able = np.flatnonzero(~window.left_out)
    counts = workers["counts"][slots[able]]
    kept = typical_workers(counts[:, ATTENDED], counts[:, :CLOSE].sum(axis=1))
    settings["typical_attention"], settings["typical_habits"] = _crowd_of(counts[kept].sum(axis=0))
    return np.isin(np.arange(len(slots)), able[kept])


def gain_of(tables: PairTables, cells: CellBallots) -> float:
    """Return the log odds that a vote adds to a doubtful pair, which is often a close one."""
    sample = np.arange(0, len(cells.gold), len(cells.gold) // _SEARCH_CELLS + 1)
    likelihood = _likelihoods(tables, cells._replace(gold=cells.gold * np.nan), sample)[0]
    pairs = tables.choices["pair"][cells.ballots["code"][cells.starts[:-1]]]
    messages = tables.messages[(2 * pairs[:, None] + np.arange(2)).ravel()]
    states = likelihood * _priors(tables, cells, messages, sample)
    states = states / states.sum(axis=1, keepdims=True) + 1e-12
    attention = tables.settings["typical_attention"]
    follows = attention * _attending(tables).T + (1 - attention) / 3
    given = [states * (each == WINNER) for each in (FIRST, SECOND)]
    first, second = (each @ follows / each.sum(axis=1, keepdims=True) for each in given)
    drift = ((first - second) * np.log(first / second)).sum(axis=1) / 2
    doubt = given[0].sum(axis=1) * given[1].sum(axis=1)
    return float(drift @ doubt / doubt.sum())


def _crowd_of(counts: Floats) -> tuple[float, Floats]:
    """Return the attention, and the chance of each side in a guess, from many workers' counts."""
    attention, habits = PairSettings.BLANK["attention"], np.array(PairSettings.BLANK["habits"])
    attended = counts[ATTENDED] + _PRIOR_VOTES * attention
    guessed = counts[GUESSED:CLOSE] + _PRIOR_VOTES * (1 - attention) * habits
    return float(attended / (attended + guessed.sum())), guessed / guessed.sum()


def _search(tables: PairTables, cells: CellBallots, messages: Records, sample: Ints) -> None:
    """Search the grid, one hyperparameter at a time, and then re-estimate the plain ties."""
    settings = tables.settings

    @cache
    def likelihoods(noise: float, band: float) -> tuple[Floats, float]:
        return _likelihoods(tables._replace(answers=_answers_of(noise, band)), cells, sample)

    @cache
    def priors(explained: float, upsets: float) -> Floats:
        return _priors(tables, cells, messages, sample)

    def joint() -> tuple[Floats, float]:
        scaled, scale = likelihoods(settings["noise"], settings["band"])
        return scaled * priors(settings["explained"], settings["upsets"]), scale

    def log_likelihood() -> float:
        scaled, scale = joint()
        return scale + float(np.log(scaled @ np.ones(STATES)).sum())

    best = log_likelihood()
    for name in _GRID:
        best = _climb(settings, name, best, log_likelihood)
    follow_settings(tables)
    states = joint()[0]
    tied, others = states[:, -1] / settings["ties"], states[:, :-1].sum(axis=1)
    others /= 1 - settings["ties"]
    for _ in range(_SEARCH_EVERY):
        share = settings["ties"]
        expected = (share * tied / (share * tied + (1 - share) * others)).sum()
        settings["ties"] = (expected + _PRIOR_VOTES * PairSettings.BLANK["ties"]) / (
            len(tied) + _PRIOR_VOTES
        )


def _climb(settings: Any, name: str, best: float, log_likelihood: Callable[[], float]) -> float:
    """Move one setting along its grid for as long as the votes become more likely."""
    values = _GRID[name]
    start = at = values.index(settings[name])
    for way in (1, -1):
        while 0 <= at + way < len(values):
            settings[name] = values[at + way]
            if (found := log_likelihood()) < best + _LEAST_GAIN:
                break
            best, at = found, at + way
        if at != start:
            break
    settings[name] = values[at]
    return best


@compiled
def _likelihoods(tables: PairTables, cells: CellBallots, sample: Ints) -> tuple[Floats, float]:
    """Return (cell, state) likelihoods of the people's votes and gold, and their log factor."""
    found, scale = np.empty((len(sample), STATES)), 0.0
    for place, cell in enumerate(sample):
        ballots = cells.ballots[cells.starts[cell] : cells.starts[cell + 1]]
        scale += steps.believe(tables, ballots, len(ballots))
        steps.apply_gold(tables, tables.choices[ballots[0].code], cells.gold[cell], tables.people)
        for state in range(STATES):
            found[place, state] = tables.people[state]
    return found, scale


@compiled
def _priors(tables: PairTables, cells: CellBallots, messages: Records, sample: Ints) -> Floats:
    """Return (cell, state) chances, each from the other cells."""
    found = np.empty((len(sample), STATES))
    for place, cell in enumerate(sample):
        choice = tables.choices[cells.ballots[cells.starts[cell]].code]
        gap, doubt = steps.gap_without(tables, choice, messages[2 * cell], messages[2 * cell + 1])
        steps.set_prior(tables.settings, gap, doubt, found[place])
    return found


@compiled_in_place
def _sweep(
    tables: PairTables, cells: CellBallots, messages: Records, leaving: int, added: Floats
) -> None:
    """Count each vote in `added`, (skill, is leaving, column), and renew each cell's messages."""
    for cell in range(len(cells.gold)):
        ballots, gold = cells.ballots[cells.starts[cell] : cells.starts[cell + 1]], cells.gold[cell]
        choice = tables.choices[ballots[0].code]
        to_first = messages[2 * cell]
        to_second = messages[2 * cell + 1]
        gap, doubt = steps.gap_without(tables, choice, to_first, to_second)
        steps.set_prior(tables.settings, gap, doubt, tables.prior)
        steps.believe(tables, ballots, len(ballots))
        for place in range(len(ballots)):
            ballot = ballots[place]
            if ballot.learn:
                steps.leave_out(tables, ballots, len(ballots), ballot, gold)
                steps.learn(tables, ballot, added[ballot.slot, int(ballot.row < leaving)])
        steps.apply_gold(tables, choice, gold, tables.people)
        slope, curvature = _derivatives(tables, gap, doubt)
        _send(tables.strengths[choice.first], to_first, slope, curvature)
        _send(tables.strengths[choice.second], to_second, -slope, curvature)


@compiled_in_place
def _derivatives(tables: PairTables, gap: float, doubt: float) -> tuple[float, float]:
    """Return the slope of a cell's log evidence in the gap, and its downward curvature."""
    settings, likelihood, evidence = tables.settings, tables.people, 1e-300
    for state in range(STATES):
        evidence += tables.prior[state] * likelihood[state]
    (width, rate), first, second = steps.standardise(settings, doubt), 0.0, 0.0
    for cut in range(len(CUTS)):
        score = CUTS[cut] / width - rate * gap
        step = (likelihood[cut + 1] - likelihood[cut]) * exp(-score * score / 2)
        first, second = first + step, second + step * score
    scale = (1 - settings.upsets) * (1 - settings.ties) / sqrt(2 * pi) / evidence
    slope = rate * first * scale
    return slope, max(slope**2 - rate**2 * second * scale, 0.0)  # a cell never adds doubt


@compiled_in_place
def _send(total: Any, message: Any, slope: float, curvature: float) -> None:
    """Replace a cell's message to a member by the one that matches the posterior's moments."""
    mean, variance = steps.strength_without(total, message)
    precision = curvature / max(1 - variance * curvature, 0.05)
    shift = (mean + slope * variance) * precision + slope
    total.precision += precision - message.precision
    total.shift += shift - message.shift
    message.precision, message.shift = precision, shift


@compiled
def due_of_first(tables: PairTables, cells: CellBallots) -> Floats:
    """Return (cell, outcome): the chances for a worker who attends, without the first ballot."""
    due = np.empty((len(cells.gold), 3))
    for cell in range(len(cells.gold)):
        ballots = cells.ballots[cells.starts[cell] : cells.starts[cell + 1]]
        steps.prepare(tables, ballots, len(ballots))
        steps.leave_out(tables, ballots, len(ballots), ballots[0], cells.gold[cell])
        for outcome in range(3):
            due[cell, outcome] = steps.due_at(tables, tables.settings.tie_rate, outcome)
    return due
