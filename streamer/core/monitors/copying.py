"""People who repeat a model's mistakes far more often than other people do.

Hard items mislead people and models alike, and a careless person matches mistakes by chance. So a
person must stand out from the others twice: in the share of mistakes that they match, and in how
far that share is above their own rate of giving those labels where the model is right.
"""

from typing import NamedTuple

import numpy as np

from streamer.arrays import Bools, Floats, Ints, sums
from streamer.core.api.fields import in_view
from streamer.core.api.outputs import AlertKind
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.view import View
from streamer.core.kinds.optional import Composite
from streamer.core.ledger.alerts import AlertBook, Subject
from streamer.core.ledger.ledger import Ledger
from streamer.core.monitors.panel import ModelLabels, Panel

_LEAST_MISTAKES = 10
_LEAST_GAP, _ERRORS = 0.3, 4.5  # above other people, as a share and in standard errors
_KEPT = 0.7  # of those bars, for someone who has passed them


class Copying(NamedTuple):
    """One person against one model."""

    worker: int
    mistakes: int
    matched: int
    usual: float
    errors: float  # standard ones


def copiers(panel: Panel, model: ModelLabels, known: list[int]) -> list[Copying]:
    """Return the people who copy a model. Those `known` to need less evidence."""
    answers, is_present = panel.others_answer[model.cell], panel.worker[model.cell] >= 0
    cell, rater = np.nonzero(is_present & ~np.isnan(answers))
    names, person = np.unique(panel.worker[model.cell[cell], rater], return_inverse=True)
    answer = answers[cell, rater]
    said = model.value[cell]
    value = panel.value[model.cell[cell], rater]
    wrong = ~panel.matches(said, answer)
    mistakes = sums(person, wrong, len(names))
    matched = sums(person, wrong & panel.matches(value, said), len(names))
    by_habit = sums(person[wrong], _by_habit(person, answer, said, value, wrong), len(names))
    rate, lift = (each / np.maximum(mistakes, 1) for each in (matched, matched - by_habit))
    # What is usual is taken from the lower half of the mistakes, in case many people copy.
    order = np.argsort(rate, kind="stable")
    middle = order[np.searchsorted(mistakes[order].cumsum(), mistakes.sum() / 2) :][:1]
    found = []
    for each in np.flatnonzero(mistakes >= _LEAST_MISTAKES).tolist():
        if rate[each] < _LEAST_GAP:
            continue
        spread = np.sqrt(0.25 / np.maximum(mistakes, 1))
        peers = (rate <= rate[middle] + 2 * spread) & (np.arange(len(names)) != each)
        if (seen := mistakes[peers].sum()) < _LEAST_MISTAKES:
            continue
        usual, usual_lift = (float(of[peers] @ mistakes[peers] / seen) for of in (rate, lift))
        gap = min(rate[each] - usual, lift[each] - usual_lift)
        variance = max(usual * (1 - usual), 0.15) * (1 / mistakes[each] + 1 / seen)
        errors, strictness = float(gap / np.sqrt(variance)), _KEPT if names[each] in known else 1.0
        if gap >= strictness * _LEAST_GAP and errors >= strictness * _ERRORS:
            found.append(
                Copying(int(names[each]), int(mistakes[each]), int(matched[each]), usual, errors)
            )
    return found


def _by_habit(person: Ints, answer: Floats, said: Floats, value: Floats, wrong: Bools) -> Floats:
    """Return how often each mistake's person wrongly gives that label where the model is right."""
    values, codes = np.unique(np.stack([answer, said, value]), return_inverse=True)
    _, keys = np.unique(person * len(values) + codes.reshape(3, -1), return_inverse=True)
    truth, mistake, given = keys.reshape(3, -1)
    slips = sums(given, ~wrong & (given != truth), keys.size)
    occasions = sums(person, ~wrong)[person] - sums(truth, ~wrong, keys.size)[mistake]
    rates: Floats = (slips[mistake] / (occasions + 1))[wrong]
    return rates


def flagged(alerts: AlertBook, ledger: Ledger, view: View) -> list[int]:
    """Return the people who have a `copies_model` alert open in a view."""
    subjects = (s for s in alerts.open if s.kind == AlertKind.COPIES_MODEL and s.view == view.name)
    return [ledger.worker_named[subject.worker or ""].index for subject in subjects]


def report_copying(alerts: AlertBook, ledger: Ledger, beliefs: Beliefs, view: View) -> None:
    """Raise or resolve `copies_model`. A person's alert names the model that they match best."""
    known = flagged(alerts, ledger, view)
    if not known and not beliefs.sources.models():
        return
    panel, best = Panel(ledger, beliefs, view), dict[int, tuple[Copying, str]]()
    if panel.models and isinstance(view.model, Composite):  # long texts have no majority
        answers, merged = panel.others_answer, view.model.merged(panel.value)
        panel.others_answer = np.where(np.isnan(answers), merged[:, None], answers)
    for model in panel.models:
        for each in copiers(panel, model, known):
            if each.worker not in best or each.errors > best[each.worker][0].errors:
                best[each.worker] = each, ledger.workers[model.worker].name
    for index in sorted({*known, *best}):
        worker = ledger.workers[index]
        subject = Subject(AlertKind.COPIES_MODEL, worker.name, view.name)
        if index not in best and not worker.banned:
            alerts.resolve(subject, "Their labels no longer follow a model's mistakes.")
        elif index not in known:
            (_, mistakes, matched, usual, _), name = best[index]
            reason = (
                f"{worker.name} gave the same label as {name} on {matched:,} of the {mistakes:,} "
                f"items{in_view(view.name)} where that model differs from gold or the other "
                f"people. Other people do on {usual:.0%}. They may be pasting from it; this alone "
                "bans nobody."
            )
            evidence = {"members": [name], "model": name, "mistakes": mistakes, "matched": matched}
            alerts.fire(subject, reason, evidence | {"usual": round(usual, 3)})
