"""How far each model can be relied on, measured against people, gold and rulings alone.

Whether it can stand in for a person is the alternative annotator test (Calderon, Reichart and Dror,
2025): leave each person out in turn, and ask whether they or the model are nearer to the rest.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtr

from streamer.arrays import Floats, sums
from streamer.core.api.blocs import Copier, ModelReport, StandIn
from streamer.core.fit.view import View
from streamer.core.monitors.copying import copiers, flagged
from streamer.core.monitors.panel import Panel, Said
from streamer.core.parts import Parts

_ALLOWANCE = 0.1  # the share of items by which a person may lead, since the model costs less
_LEAST_ITEMS = 30  # for a person to be tested
_FALSE_DISCOVERIES = 0.05
_MAX_CLASSES = 20  # in the confusions


class _Contest(NamedTuple):
    paired: int
    model_agreement: float | None
    person_agreement: float | None
    people_tested: int
    people_matched: int
    stand_in: StandIn


def model_reports(parts: Parts) -> list[ModelReport]:
    """Return a report for each model in each view that it has labelled."""
    if not parts.beliefs.sources.models():
        return []
    panels = ((view, Panel(parts.ledger, parts.beliefs, view)) for view in parts.beliefs.views)
    reports = [
        _report(parts, view, panel, model) for view, panel in panels for model in panel.models
    ]
    return sorted(reports, key=lambda report: (report.worker, report.view))


def _report(parts: Parts, view: View, panel: Panel, model: Said) -> ModelReport:
    ledger, beliefs = parts.ledger, parts.beliefs
    worker, answer = ledger.workers[model.worker], panel.answer[model.cell]
    said, answer = model.value[~np.isnan(answer)], answer[~np.isnan(answer)]
    compared, right = len(answer), int(panel.matches(said, answer).sum())
    low = float(betaincinv(right, compared - right + 1, 0.025)) if right else 0.0
    high = float(betaincinv(right + 1, compared - right, 0.975)) if right < compared else 1.0
    confusion: dict[str, dict[str, int]] = {}
    if 0 < len(view.book.classes()) <= _MAX_CLASSES and not view.model.has_objects:
        for (truth, label), count in sorted(
            Counter(zip(answer.tolist(), said.tolist(), strict=True)).items()
        ):
            confusion.setdefault(view.model.spell(truth), {})[view.model.spell(label)] = count
    contest = _contest(panel, model)
    copying = tuple(
        Copier(ledger.workers[each.worker].name, each.mistakes, each.matched, round(each.usual, 4))
        for each in copiers(panel, model, flagged(parts.alerts, ledger, view))
    )
    reason = f"{worker.name} has no item yet that people, gold or a ruling have answered."
    if compared:
        reason = (
            f"{worker.name} gives the answer of people, gold or a ruling on {right / compared:.0%} "
            f"of {compared:,} items ({low:.0%} to {high:.0%}). {_standing(contest)}"
        )
    if copying:
        who = "One person repeats" if len(copying) == 1 else f"{len(copying)} people repeat"
        reason += f" {who} its mistakes far more than the others do, which flatters these figures."
    skills = (skill for skill in beliefs.eras[worker.index] if skill.view == view.index)
    return ModelReport(
        project=ledger.name,
        worker=worker.name,
        group=ledger.role_of(worker)[1],
        view=view.name,
        labels=sum(beliefs.scores.labels[skill.index] for skill in skills),
        compared=compared,
        accuracy=round(right / compared, 4) if compared else None,
        accuracy_low=round(low, 4),
        accuracy_high=round(high, 4),
        confusion=confusion,
        copiers=copying,
        reason=reason,
        **contest._asdict(),
    )


def _contest(panel: Panel, model: Said) -> _Contest:
    weight, backing = panel.weight[model.cell], panel.backing[model.cell]
    with_model = panel.matches(panel.value[model.cell], model.value[:, None]) * weight
    rest = weight.sum(axis=1, keepdims=True) - weight
    seats = (weight > 0) & (rest > 1e-9)
    if not seats.any():
        return _Contest(0, None, None, 0, 0, "unknown")
    by_model = (with_model.sum(axis=1, keepdims=True) - with_model)[seats] / rest[seats]
    by_person = (backing.sum(axis=2) - weight)[seats] / rest[seats]
    lead = np.sign(np.round(by_person - by_model, 9))
    person = np.unique(panel.worker[model.cell][seats], return_inverse=True)[1]
    items, leads, squares = (sums(person, each) for each in (np.ones(len(lead)), lead, lead**2))
    items, leads, squares = (each[items >= _LEAST_ITEMS] for each in (items, leads, squares))
    variance = np.maximum(squares - leads**2 / items, 1.0) / (items - 1)
    distance = (leads / items - _ALLOWANCE) / np.sqrt(variance / items)
    matched, ahead = (_discoveries(stdtr(items - 1, side * distance)) for side in (1, -1))
    stand_in: StandIn = "unknown"
    if len(items) and 2 * max(matched, ahead) >= len(items):
        stand_in = "yes" if 2 * matched >= len(items) else "no"
    means = (round(float(each.mean()), 4) for each in (by_model, by_person))
    return _Contest(
        int(seats.any(axis=1).sum()), next(means), next(means), len(items), matched, stand_in
    )


def _discoveries(chances: Floats) -> int:
    """Return how many tests pass the Benjamini-Yekutieli rule."""
    ranks = np.arange(1, len(chances) + 1)
    bars = ranks * _FALSE_DISCOVERIES / max(len(ranks) * (1 / ranks).sum(), 1)
    return int(ranks[np.sort(chances) <= bars].max(initial=0))


def _standing(contest: _Contest) -> str:
    if contest.model_agreement is None:
        return "To compare it with a person, have two people or more label some of its items."
    verdicts: dict[StandIn, str] = {
        "yes": "so it could stand in for one",
        "no": "and people are clearly better, so it cannot stand in for one",
        "unknown": "and more shared items are needed to say whether it could stand in for one",
    }
    tested = (
        f"It is shown to be about as good as {contest.people_matched} of {contest.people_tested} "
        f"people, {verdicts[contest.stand_in]}."
    )
    return (
        f"With one person left out, it agrees with the rest {contest.model_agreement:.0%} of the "
        f"time, and that person {contest.person_agreement:.0%}. "
    ) + (
        tested
        if contest.people_tested
        else f"Nobody shares {_LEAST_ITEMS} items with it yet, so it is untested as a stand-in."
    )
