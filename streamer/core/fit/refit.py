"""When a view is fitted afresh, and what that does to its skills and its votes' judgements."""

import numpy as np

from streamer.arrays import Bools, Floats
from streamer.core.api.policy import DEFAULT_METHOD
from streamer.core.fit import blocs
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.calibration import calibrate
from streamer.core.fit.chosen_method import overrule
from streamer.core.fit.failed_gold import set_aside_failed_gold
from streamer.core.fit.rulings import apply_rulings
from streamer.core.fit.sides import compare_blocs
from streamer.core.fit.tables import FIRST_REFIT, MIN_WEIGHT, set_judgements
from streamer.core.fit.view import View
from streamer.core.fit.window import KEPT, IndexedWindow, gather
from streamer.core.kinds.agreement import AT_CHANCE
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.fitting import Fit, Window
from streamer.core.kinds.skill import Skill
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats, whole

_LONGEST_WAIT = 131_072  # labels
_NEGLIGIBLE = 0.001  # of a window: so few new votes cannot move a fit
_BEST_WORKERS = 5
_AGREED = 0.03  # alpha is surely over this
_MIN_ITEMS = 20


def is_stale(view: View) -> bool:
    """Say whether a refit could find something new."""
    new = view.row.arrived - view.findings.fitted_at
    return view.findings.stale or new > _NEGLIGIBLE * min(view.row.arrived, KEPT)


def fit_view(
    ledger: Ledger, beliefs: Beliefs, view: View, searching: bool
) -> tuple[IndexedWindow, Fit, Floats] | None:
    """Refit a view that has votes. Return the window, the fit and the weight of each judgement."""
    row, findings, policy = view.row, view.findings, ledger.policy
    findings.stale, findings.fitted_at, findings.missed_since_fit = False, row.arrived, 0
    wait = max(int(row.arrived * view.model.refit_growth), FIRST_REFIT)
    row.refit_at = row.arrived + min(wait, _LONGEST_WAIT)
    gathered = gather(ledger, beliefs, view)
    if gathered is None:
        return None
    beliefs.refits += 1
    findings.known_at_fit = len(ledger.register.gold) + len(ledger.register.rulings)
    if searching:
        findings.searched_at = row.arrived
    if searching or beliefs.sources.found_in(view.index):
        blocs.search(beliefs, view, gathered)
    if beliefs.sources.in_use():
        beliefs.sources.compare(view.index, compare_blocs(ledger, beliefs, view))
    window, own = gathered.window, gathered.window.own
    set_aside_failed_gold(view, window)
    fit = view.model.refit(window)
    if fit.is_anchored:
        window.gold = window.all_gold
    findings.set_aside = gathered.cells[np.isnan(window.gold) & ~np.isnan(window.all_gold)].tolist()
    calibrate(view, window, fit)
    _weigh_agreement(view, fit, window)
    findings.deep_cells = int(np.count_nonzero(window.voices > 2))
    people = gathered.shares.voices - np.minimum(
        np.bincount(window.cell, window.is_counted & (window.source == MODELS)), 1
    )
    row.peers_wanted = int(np.clip(np.quantile(people, 0.25, method="lower") - 1, 1, 4))
    judged = window.is_judged[:own]
    weight = np.maximum(fit.certainty, MIN_WEIGHT) * judged
    right = np.ascontiguousarray(fit.right, np.float64)
    if (counted := judged & window.is_counted[:own]).any():
        findings.accuracy = float(right[counted].mean())
    view.follow(policy)
    set_judgements(beliefs.arrays(), ledger.votes.rows, gathered.rows[:own], right, weight)
    beliefs.review(view, window.skills)
    if policy.method != DEFAULT_METHOD and not policy.teaches_overall(view.name):
        overrule(fit, window, view, policy.method)
    if not row.subjective:
        apply_rulings(ledger, beliefs, view, gathered, fit)
    whole(beliefs.truths.unanimous)[gathered.cells] = _unanimous(window, row.by_number)
    findings.best_workers = _best_workers(ledger, beliefs, view, window.skills)
    return gathered, fit, weight


def _unanimous(window: Window, by_number: bool) -> Bools:
    """Do `tables.is_unanimous` for each cell."""
    cell, one = window.cell[window.is_counted], np.zeros(window.cells)
    one[cell] = value = (window.number if by_number else window.code)[window.is_counted]
    found: Bools = np.bincount(cell, minlength=window.cells) > 1
    found[cell[value != one[cell]]] = False
    return found


def _weigh_agreement(view: View, fit: Fit, window: Window) -> None:
    """Decide whether the crowd is shown to agree, or shown to be at chance."""
    findings, found = view.findings, fit.agreement
    agreed = found is not None and found.low > _AGREED and found.high >= AT_CHANCE
    if found and found.high < AT_CHANCE and found.items >= _MIN_ITEMS:
        findings.at_chance = True
    elif found and agreed and found.alpha > AT_CHANCE:
        findings.at_chance = False
    findings.agreement, findings.agreed = found, agreed and not findings.at_chance
    view.row.ceiling = 1.0
    if findings.at_chance:
        commonest = 0 if view.model.by_number else np.bincount(window.code).max() / len(window.code)
        view.row.ceiling = max(fit.blind_guess, commonest)


def _best_workers(ledger: Ledger, beliefs: Beliefs, view: View, skills: list[Skill]) -> list[int]:
    """Return the unbanned workers whose accuracy is most surely high."""
    indexes, workers = np.array([(skill.index, skill.worker) for skill in skills]).T
    right, wrong = floats(beliefs.scores.right, indexes), floats(beliefs.scores.wrong, indexes)
    evidence = right + wrong + 2
    accuracy = (right + 1) / evidence
    at_least = accuracy - 1.64 * np.sqrt(np.maximum(accuracy * (1 - accuracy), 0) / evidence)
    fit = (
        (whole(view.members.skill)[workers] == indexes)
        & ~whole(ledger.voters.banned)[workers]
        & (right >= 1)
    )
    order = np.argsort(-at_least[fit], kind="stable")
    best: list[int] = workers[fit][order[:_BEST_WORKERS]].tolist()
    return best
