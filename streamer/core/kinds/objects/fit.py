"""Fit the model of objects to a window of votes, by expectation-maximisation from a fresh start."""

import numpy as np

from streamer.arrays import Bools, Ints, sums
from streamer.core.kinds.agreement import Agreement, alpha_of_pairs, pairs_to_compare
from streamer.core.kinds.base import CrowdParameters
from streamer.core.kinds.cells import fit_of, of_window, plain_verdicts
from streamer.core.kinds.fitting import Fit, Window
from streamer.core.kinds.logistic import platt_scaling
from streamer.core.kinds.objects.codebook import ObjectBook
from streamer.core.kinds.objects.consensus import CORRELATION
from streamer.core.kinds.objects.inference import Inference
from streamer.core.kinds.objects.layout import GOLD, KEYS_PER_SLOT, CellLayout
from streamer.core.kinds.objects.parameters import (
    PRIOR,
    PRIOR_DISPERSION,
    Parameters,
    as_matrix,
    update_all_rates,
)
from streamer.core.kinds.skill import slots_of

_ROUNDS, _OUTLINE_ROUNDS = 12, 4  # the last ones also fit how workers draw
_DISPERSION_PRIOR_WEIGHT = 5.0  # of variance: about that of a dozen objects
_LEAST_CHANCE = 0.05
_PLATT_PRIOR = 0.5, 0.22  # standard deviations of a shift and a slope


def fit_objects(
    book: ObjectBook, parameters: Parameters, crowd: CrowdParameters, window: Window
) -> tuple[Fit, list[list[float]]]:
    """Set the parameters and `crowd`. Return the fit, and the chances of each cell's objects."""
    cells, own, slots = of_window(window), window.own, slots_of(window.skills)
    ballots, cell_starts = cells.ballots, cells.starts.tolist()
    parameters.reset_hyperparameters(len(book.names), crowd.subjective)
    inference = Inference(book, parameters, ballots, cell_starts, window.gold.tolist(), learns=True)

    order = ballots["row"]
    has_judge = window.is_judged[order]
    ballots["judged"], ballots["sure"] = has_judge, 0.0
    counts = _Counts(parameters, slots, ~window.left_out)
    counts.restore_frozen()
    for rounds_left in range(_ROUNDS, 0, -1):
        counts.update_rates()
        inference.infer(with_models=False, with_outlines=rounds_left <= _OUTLINE_ROUNDS)
        counts.restore_frozen()
        if rounds_left == 1 and window.leaving:
            ballots["learn"] = order < window.leaving
            inference.learn()
            counts.freeze()
            ballots["learn"] = (order >= window.leaving) & (order < own)
        inference.learn(with_outlines=rounds_left <= _OUTLINE_ROUNDS)
    counts.update_rates()

    inference.infer(with_models=False)
    inference.judge()
    if not window.is_model.any():  # there are only people, or only models
        inference.infer(with_models=True)
    counted = (window.is_counted & ~window.left_out[window.skill])[order]
    _fit_crowd(inference, parameters, crowd, counted, counted & has_judge)
    agreement = _fit_agreement(
        book, parameters, crowd, window.cell[order][counted], ballots["code"][counted]
    )
    inference.set_likelihoods()
    if not (crowd.subjective or np.isnan(window.gold).all()):
        _calibrate(inference, parameters)
    if window.is_model.any():
        inference.infer(with_models=True)

    values, confidence, chances = [], [], []
    newest = ballots["code"][cell_starts[:-1]].tolist()  # it stands in if no vote counts
    answers = inference.answers()
    for (objects, sure), voices, code in zip(answers, window.voices, newest, strict=True):
        values.append(book.code_of(objects) if voices else code)
        chances.append([*objects.values()] if voices else [0.0] * book.size(code))
        confidence.append(sure)
    fit = fit_of(window, cells, plain_verdicts(values, confidence))
    fit.agreement = agreement
    return fit, chances


class _Counts:
    """The counts of a window's workers. Those who are `typical` make up the crowd."""

    def __init__(self, parameters: Parameters, slots: Ints, typical: Bools) -> None:
        self._parameters, self._slots, self._typical = parameters, slots, slots[typical]
        slot, code = np.divmod(parameters.keys, KEYS_PER_SLOT)
        self._rows = np.flatnonzero(np.isin(slot, slots))
        rows = np.flatnonzero(np.isin(slot, self._typical))
        self._typical_rows = rows[np.argsort(slot[rows], kind="stable")]
        self._codes = code[self._typical_rows]

    def restore_frozen(self) -> None:
        own, slots, rows = self._parameters, self._slots, self._rows
        own.counts.rows[slots] = own.frozen_counts.rows[slots]
        own.by_class.rows[rows] = own.frozen_by_class.rows[rows]

    def freeze(self) -> None:
        own, slots, rows = self._parameters, self._slots, self._rows
        own.frozen_counts.rows[slots] = own.counts.rows[slots]
        own.frozen_by_class.rows[rows] = own.by_class.rows[rows]

    def update_rates(self) -> None:
        own = self._parameters
        pooled = as_matrix(own.counts.rows)[self._typical].sum(axis=0)
        as_matrix(own.crowd.rows)[:] = as_matrix(PRIOR) + pooled
        classes, by_class = as_matrix(own.classes.rows), as_matrix(own.by_class.rows)
        for column, counts in enumerate(by_class[self._typical_rows].T):
            classes[:, column] = sums(self._codes, counts, len(classes))
        own.hyper.classes = int(np.count_nonzero(classes.any(axis=1)))
        update_all_rates(own.arrays(), np.arange(len(own.rows_by_slot)))


def _fit_crowd(
    inference: Inference,
    parameters: Parameters,
    crowd: CrowdParameters,
    counted: Bools,
    judged: Bools,
) -> None:
    """Set what is known of the view as a whole, from the ballots that count and those judged."""
    hyper, layout, ballots = parameters.hyper, inference.layout, inference.ballots
    votes = np.flatnonzero(layout.votes["ballot"] != GOLD)
    votes = votes[np.argsort(layout.votes["ballot"][votes])]
    size, extra, expected = (layout.votes[name][votes] for name in ("size", "extra", "expected"))
    hyper.size = (size[counted].sum() + 2) / (counted.sum() + 1)
    hyper.extra = (extra[judged].sum() + 2) / ((1 + expected[judged]).sum() + 10)
    clusters = layout.clusters[["real", "unseen_real"]][layout.clusters["finders"] > 0]
    objects = (clusters["real"] / np.maximum(1 - clusters["unseen_real"], 0.1)).sum()
    hyper.density = (objects + 2) / (np.count_nonzero(layout.panels["voters"]) + 1)
    hyper.dispersion = _dispersion(layout)
    sure, f1 = ballots["certainty"][judged], ballots["leave_one_out"][judged]
    crowd.accuracy = float(((sure * f1).sum() + 1.5) / (sure.sum() + 2))
    # The slowest doubts to fade are those that votes remove by leaving an object out.
    crowd.gain = float(-np.log1p(-parameters.crowd.found[0] / parameters.crowd.real[0]))
    crowd.correlation = CORRELATION[hyper.scale]


def _dispersion(layout: CellLayout) -> float:
    """Return the quasi-binomial dispersion of how often an item's real objects are found.

    The moments are those of an object that at least one vote has marked.
    """
    clusters = layout.clusters
    seen = np.maximum(1 - clusters["unseen_real"], 0.02)
    mean = clusters["mean_finders"] / seen
    variance = (clusters["finders_variance"] + clusters["mean_finders"] ** 2) / seen - mean**2
    residuals = sums(_panel_of_clusters(layout), clusters["real"] * (clusters["finders"] - mean))
    observed = residuals @ residuals + _DISPERSION_PRIOR_WEIGHT * PRIOR_DISPERSION
    return float(observed / (clusters["real"] @ variance + _DISPERSION_PRIOR_WEIGHT))


def _panel_of_clusters(layout: CellLayout) -> Ints:
    sizes = layout.panels["end_cluster"] - layout.panels["first_cluster"]
    return np.repeat(np.arange(len(sizes)), sizes)


def _fit_agreement(
    book: ObjectBook, parameters: Parameters, crowd: CrowdParameters, cell: Ints, code: Ints
) -> Agreement | None:
    """Set the rates of agreement by chance, and return Krippendorff's alpha on 1 - F1."""
    if (pairs := pairs_to_compare(cell)) is None:
        return None
    first, stranger = pairs
    ones, peers, strangers = (code[each].tolist() for each in (first, first + 1, stranger))
    by_chance = book.compare(ones, strangers)
    parameters.hyper.chance_rate = (by_chance.matched + 1) / (by_chance.possible + 50)
    crowd.chance = min(max(float(by_chance.f1.mean()), _LEAST_CHANCE), crowd.accuracy)
    return alpha_of_pairs(cell[first], 1 - book.compare(ones, peers).f1, 1 - by_chance.f1)


def _calibrate(inference: Inference, parameters: Parameters) -> None:
    """Fit the objects' chances to gold."""
    hyper, panels, clusters = parameters.hyper, inference.layout.panels, inference.layout.clusters
    panel = _panel_of_clusters(inference.layout)
    inference.choose()
    used = panels["has_gold"][panel] & (clusters["finders"] > 0)
    # Objects in one item share its difficulty, so a full one counts for less than their number.
    weight = sums(panel, used, len(panels))[panel[used]] ** -0.5
    hyper.object_shift, hyper.object_slope = platt_scaling(
        clusters["raw_log_odds"][used], clusters["is_right"][used], weight, _PLATT_PRIOR
    )
