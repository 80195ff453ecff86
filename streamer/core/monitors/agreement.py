"""Whether a view's crowd agrees at all, and whether it differs as people do on an opinion."""

from streamer.core.api.fields import in_view
from streamer.core.api.outputs import AlertKind
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.view import View
from streamer.core.kinds.ballots import MODELS
from streamer.core.ledger.alerts import AlertBook, Subject
from streamer.core.ledger.ledger import Ledger

_LEAST_ITEMS, _LEAST_LABELS = 200, 20  # of the view, and of a worker
_LOOSE = 0.6  # alpha is surely under this
_LEANING, _BANNED = 0.1, 0.05  # of the workers: at least and at most


def report_opinions(alerts: AlertBook, ledger: Ledger, beliefs: Beliefs, view: View) -> None:
    """Say once that a view looks subjective: people attend and yet differ, many of them one way."""
    subject, findings = Subject(AlertKind.SUBJECTIVE, view=view.name), view.findings
    if view.row.subjective or view.gold:
        why = "is subjective now" if view.row.subjective else "has known answers"
        alerts.resolve(subject, f"The view {why}.")
        return
    found = findings.agreement
    if findings.called_subjective or alerts.muted or not (found and findings.agreed):
        return
    if found.items < _LEAST_ITEMS or found.high > _LOOSE:
        return
    by_worker, labels = beliefs.sources.by_worker, beliefs.scores.labels
    people = [
        skill
        for skill in view.skills
        if labels[skill.index] >= _LEAST_LABELS and by_worker.source[skill.worker] != MODELS
    ]
    leaning = sum(skill.bias is not None for skill in people)
    banned = sum(ledger.voters.banned[skill.worker] for skill in people)
    if leaning and leaning >= _LEANING * len(people) and banned <= _BANNED * len(people):
        findings.called_subjective = True
        reason = (
            f"This looks like a matter of opinion{in_view(view.name)}: people follow the items but "
            f"often differ (alpha {found.alpha:.2f}), and {leaning:,} of {len(people):,} lean one "
            "way. If there is no true answer, set `subjective = true` in the policy, or pass "
            "--subjective."
        )
        alerts.fire(subject, reason, {"alpha": found.alpha, "leaning": leaning})


def report_agreement(alerts: AlertBook, view: View) -> None:
    """Raise or resolve `no_agreement`, by what the last refit found."""
    subject, found = Subject(AlertKind.NO_AGREEMENT, view=view.name), view.findings.agreement
    if found and not view.findings.at_chance:
        alerts.resolve(subject, f"Workers agree again: alpha is {found.alpha:.3f}.")
    elif found and subject not in alerts.open:
        reason = (
            f"Workers agree no more than chance{in_view(view.name)}: Krippendorff's alpha is "
            f"{found.alpha:z.3f} over {found.items:,} items. Check the task and its instructions. "
            "Bans that rest on peers are held."
        )
        evidence = {"alpha": found.alpha, "alpha_low": found.low, "alpha_high": found.high}
        alerts.fire(subject, reason, evidence | {"items": found.items})
