"""Whether a view's crowd agrees at all. If it does not, no one worker can be blamed."""

from streamer.core.api.fields import in_view
from streamer.core.api.outputs import AlertKind
from streamer.core.fit.view import View
from streamer.core.ledger.alerts import AlertBook, Subject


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
