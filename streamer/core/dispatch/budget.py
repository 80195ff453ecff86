"""The alert that a project has bought all that its policy allows."""

from streamer.core.api.outputs import AlertKind
from streamer.core.ledger.alerts import AlertBook, Subject

_SPENT = Subject(AlertKind.BUDGET)


def report_budget(alerts: AlertBook, tasks: int, affordable: int) -> None:
    """Raise or resolve `budget`. An `affordable` under 0 means that there is no limit."""
    if affordable < 0 or tasks < affordable:
        alerts.resolve(_SPENT, "The policy's budget allows more tasks.")
    elif _SPENT not in alerts.open:
        reason = (
            f"The budget is spent: {tasks:,} tasks have been bought, and the policy allows "
            f"{affordable:,}. No more are handed out until it is raised."
        )
        alerts.fire(_SPENT, reason, {"tasks": tasks, "budget": affordable})
