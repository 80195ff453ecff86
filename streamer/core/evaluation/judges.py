"""How far each model can be relied on, measured against people, gold and rulings alone."""

from collections import Counter
from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy.special import betaincinv

from streamer.arrays import Floats, Ints, sums
from streamer.core.api.blocs import Copier, ModelReport
from streamer.core.api.fields import rounded, shown
from streamer.core.evaluation import stand_in
from streamer.core.evaluation.scores import systems_of
from streamer.core.evaluation.stand_in import LEAST_ITEMS, PeopleLabels, correlation
from streamer.core.evaluation.votes import Sided, grades_of, is_ordered
from streamer.core.fit.view import View
from streamer.core.monitors.copying import copiers, flagged
from streamer.core.monitors.panel import ModelLabels, Panel
from streamer.core.parts import Parts

_MAX_CLASSES = 20  # in the confusions
_LEAST_CORRELATION = 0.3  # under this a model explains less than a tenth of the grades' variance
_NOTABLE_LEAN = 0.05

Figures = dict[str, Any]  # fields of a ModelReport


def model_reports(parts: Parts) -> list[ModelReport]:
    """Return a report for each model in each view that it has labelled."""
    if not parts.beliefs.sources.models():
        return []
    reports = []
    for view in parts.beliefs.views:
        panel = Panel(parts.ledger, parts.beliefs, view)
        system = systems_of(parts, panel.cells)[1] + 1
        reports += [
            _report(parts, view, panel, model, system[model.cell]) for model in panel.models
        ]
    return sorted(reports, key=lambda report: (report.worker, report.view))


def _report(
    parts: Parts, view: View, panel: Panel, model: ModelLabels, system: Ints
) -> ModelReport:
    ledger, beliefs, worker = parts.ledger, parts.beliefs, parts.ledger.workers[model.worker]
    at, figures = model.cell, _accuracy(view, panel, model)
    raters = PeopleLabels(panel.worker[at], panel.value[at], panel.weight[at], model.value)
    if is_ordered(view):
        value, said, known = (
            grades_of(view, each) for each in (raters.value, raters.model, panel.known)
        )
        assert value is not None and said is not None and known is not None
        raters = raters._replace(value=value, model=said)
        contest = stand_in.by_grades(raters)
        figures |= _distances(raters, known[model.cell])
        figures["labels_saved"] = _explained(
            raters.value[..., None], raters.weight, said[:, None], system
        )
    else:
        contest = stand_in.by_similarity(raters, view.model.similarity)
        if isinstance(view.book, Sided):
            figures |= _sides(view.book, raters, model.code)
        elif figures["confusion"]:
            classes = np.unique(np.append(raters.value[raters.weight > 0], raters.model))
            given, said = (
                (each[..., None] == classes) * 1.0 for each in (raters.value, raters.model)
            )
            figures["labels_saved"] = _explained(given, raters.weight, said, system)
    skills = (skill for skill in beliefs.eras[worker.index] if skill.view == view.index)
    copying = copiers(panel, model, flagged(parts.alerts, ledger, view))
    report = ModelReport(
        project=ledger.name,
        worker=worker.name,
        group=ledger.role_of(worker)[1],
        view=view.name,
        labels=sum(beliefs.scores.labels[skill.index] for skill in skills),
        copiers=tuple(
            Copier(
                ledger.workers[each.worker].name, each.mistakes, each.matched, round(each.usual, 4)
            )
            for each in copying
        ),
        reason="",
        **figures,
        **contest._asdict(),
    )
    if contest.people_tested and _follows_little(report):
        report = replace(report, stand_in="no")
    return replace(report, reason=" ".join(filter(None, (each(report) for each in _SENTENCES))))


def _accuracy(view: View, panel: Panel, model: ModelLabels) -> Figures:
    """Count exact matches with the known or the people's answers, beside the best constant's."""
    answer = panel.answer[model.cell]
    said, answer = model.value[~np.isnan(answer)], answer[~np.isnan(answer)]
    compared, right = len(answer), int(panel.matches(said, answer).sum())
    low = float(betaincinv(right, compared - right + 1, 0.025)) if right else 0.0
    high = float(betaincinv(right + 1, compared - right, 0.975)) if right < compared else 1.0
    confusion: dict[str, dict[str, int]] = {}
    figures: Figures = {
        "compared": compared,
        "accuracy": round(right / compared, 4) if compared else None,
        "accuracy_low": round(low, 4),
        "accuracy_high": round(high, 4),
        "confusion": confusion,
    }
    classes = len(view.classes())
    if compared and classes:
        commonest, times = Counter(answer.tolist()).most_common(1)[0]
        figures["constant"] = view.spell(commonest)
        figures["constant_accuracy"] = round(times / compared, 4)
    if 0 < classes <= _MAX_CLASSES:
        counts = Counter(zip(answer.tolist(), said.tolist(), strict=True))
        for (truth, label), count in sorted(counts.items()):
            confusion.setdefault(view.spell(truth), {})[view.spell(label)] = count
    return figures


def _people_mean(values: Floats, weight: Floats) -> Floats:
    """Return each cell's mean of a (cell, rater) table, or NaN if no person has labelled it."""
    total = weight.sum(axis=1)
    return np.where(total > 0, np.nansum(values * weight, axis=1) / (total + 1e-300), np.nan)


def _distances(raters: PeopleLabels, known: Floats) -> Figures:
    """Compare grades with the known ones, or else with the people's mean."""
    target = np.where(np.isnan(known), _people_mean(raters.value, raters.weight), known)
    said, target = raters.model[~np.isnan(target)], target[~np.isnan(target)]
    if len(target) < 2:
        return {}
    found = {
        "correlation": correlation(said, target),
        "offset": np.mean(said - target),
        "distance": np.std(said - target),
        "constant_distance": np.std(target),
    }
    return {name: float(f"{value:.4g}") for name, value in found.items()}


def _sides(book: Sided, raters: PeopleLabels, codes: Ints) -> Figures:
    """Measure a lean to one side, against the people's answers or else against a half."""
    sides = book.sides_in(codes)
    left, right, twice = sides["left"], sides["right"], sides["orders"] == 2
    won = book.wins(raters.value, left[:, None], right[:, None])
    due = _people_mean(won, raters.weight * (won != 0.5))
    due[np.isnan(due) | twice] = 0.5
    decided, alike = sides["lefts"] + sides["rights"], sides["lefts"] == sides["rights"]
    said = book.wins(raters.model, left, right)
    lean = (sides["lefts"].sum() - due @ decided) / max(decided.sum(), 1)
    pair = np.unique(np.sort([left, right], axis=0), axis=1, return_inverse=True)[1]
    sign = np.sign(left - right)  # so that a member's wins count alike in both orders
    won, said = (won - 0.5) * sign[:, None], (said - 0.5) * sign
    strata = pair * (len(pair) >= LEAST_ITEMS * (pair.max() + 1))  # systems, with many items each
    return {
        "left_lean": round(float(lean), 4) if decided.any() else None,
        "both_orders": int(twice.sum()),
        "order_consistency": round(float(alike[twice].mean()), 4) if twice.any() else None,
        "labels_saved": _explained(won[..., None], raters.weight, said[:, None], strata),
    }


def _explained(given: Floats, weight: Floats, said: Floats, stratum: Ints) -> float | None:
    """Return the share of the variance of one person's label that a model's explains: adjusted R².

    That is the share of people's labels that it saves for a mean, once it labels every item. Only
    variation within a stratum counts. `given` is (cell, rater, column), and `said` (cell, column).
    """
    cell, rater = np.nonzero(weight)
    items, stratum = len(np.unique(cell)), np.unique(stratum[cell], return_inverse=True)[1]
    if (free := items - stratum.max(initial=0) - 1) < LEAST_ITEMS:
        return None
    sizes = np.bincount(stratum)
    x, y = (
        np.column_stack([each - (sums(stratum, each) / sizes)[stratum] for each in table.T])
        for table in (said[cell], given[cell, rater])
    )
    slopes, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-9)
    left = (((y - x @ slopes) ** 2).sum() + 1e-300) / ((y**2).sum() + 1e-300)
    return round(max(1 - float(left * free / (free - rank)), 0.0), 4)


def _follows_little(report: ModelReport) -> bool:
    """Say whether a model does little better than one answer for every item."""
    if report.correlation is not None:
        return report.correlation < _LEAST_CORRELATION
    return (report.accuracy or 0) <= (report.constant_accuracy or -1) < 1


def _agreement(report: ModelReport) -> str:
    if report.correlation is not None:
        offset, constant = report.offset or 0.0, report.constant_distance or 0.0
        return (
            f"{report.worker}'s grades have a correlation of {report.correlation:.2f} with the "
            f"people's, and are {rounded(abs(offset))} {'lower' if offset < 0 else 'higher'} on "
            f"average. With that taken off they miss by {rounded(report.distance or 0.0)}, where "
            f"the best constant grade misses by {rounded(constant)}."
        )
    if report.accuracy is None:
        return f"{report.worker} has no item yet that people, gold or a ruling have answered."
    sentence = (
        f"{report.worker} gives the answer of people, gold or a ruling on {report.accuracy:.0%} of "
        f"{report.compared:,} items ({report.accuracy_low:.0%} to {report.accuracy_high:.0%})."
    )
    if report.constant is not None:
        sentence += (
            f" Always answering {shown(report.constant)} gets {report.constant_accuracy:.0%}."
        )
    return sentence


def _contest(report: ModelReport) -> str:
    if report.model_agreement is None:
        hint = "To compare it with a person, have two people or more label some of its items."
        return hint if report.compared else ""
    figures = (
        f"it agrees with the rest {report.model_agreement:.0%} of the time, and that person "
        f"{report.person_agreement:.0%}"
        if report.correlation is None
        else f"its correlation with the rest is {report.model_agreement:.2f}, and that person's "
        f"{report.person_agreement:.2f}"
    )
    verdict = {
        "yes": "so it could stand in for one",
        "no": "and people are clearly better, so it cannot stand in for one",
        "unknown": "and more shared items are needed to say whether it could stand in for one",
    }[report.stand_in]
    verdict = (
        f"It is shown to be about as good as {report.people_matched} of {report.people_tested} "
        f"people, {verdict}."
    )
    if not report.people_tested:
        verdict = f"Nobody shares {LEAST_ITEMS} items with it yet, so it is untested as a stand-in."
    elif _follows_little(report):
        verdict = "It follows the items too little to stand in for a person."
    return f"With one person left out, {figures}. {verdict}"


def _lean(report: ModelReport) -> str:
    if (lean := report.left_lean) is None:
        return ""
    if abs(lean) < _NOTABLE_LEAN:
        return "It favours neither side by much."
    return f"It picks the {'left' if lean > 0 else 'right'} {abs(lean) * 100:.0f} points too often."


def _orders(report: ModelReport) -> str:
    if report.order_consistency is None:
        return ""
    return (
        f"It gives the same answer in both orders on {report.order_consistency:.0%} of "
        f"{report.both_orders:,} pairs."
    )


def _saving(report: ModelReport) -> str:
    if report.labels_saved is None:
        return ""
    saved = round(100 * report.labels_saved)
    return f"For a mean of a given precision, it saves about {saved} of every 100 people's labels."


def _copying(report: ModelReport) -> str:
    if not (count := len(report.copiers)):
        return ""
    who = "One person repeats" if count == 1 else f"{count} people repeat"
    return f"{who} its mistakes far more than the others do, which flatters these figures."


_SENTENCES = _agreement, _contest, _lean, _orders, _saving, _copying
