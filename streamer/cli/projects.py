"""`streamer projects`, `status` and `problems`."""

from streamer.cli.remote import (
    LOCAL,
    AsJson,
    ProjectOption,
    Token,
    Url,
    calling,
    choose,
    print_json,
)
from streamer.cli.terminal import out, plain, print_table
from streamer.core.api.outputs import ItemStatus, Summary, WorkerStatus
from streamer.store.base import POSTS, Rejected
from streamer.web.replies import Problems
from streamer.web.wording import alpha, counted, moment, number, percent, tally


def projects(as_json: AsJson = False, url: Url = LOCAL, token: Token = None) -> None:
    """List the projects."""
    with calling(url, token) as client:
        summaries = client.call("GET", "projects", list[Summary])
    if as_json:
        return print_json(summaries)
    columns = "Project,>Labels,>Items,>Settled,>Workers,>Banned,>Open alerts"
    print_table(columns, (map(number, _totals(summary)) for summary in summaries))


def _totals(summary: Summary) -> tuple[object, ...]:
    answers, settled = sum(summary.items.values()), summary.items.get(ItemStatus.SETTLED, 0)
    return (
        summary.project,
        summary.labels,
        summary.distinct_items,
        settled if answers == summary.distinct_items else f"{settled:,} of {answers:,} answers",
        sum(summary.workers.values()),
        summary.workers.get(WorkerStatus.BANNED, 0),
        sum(summary.open_alerts.values()),
    )


def status(
    project: ProjectOption = None, as_json: AsJson = False, url: Url = LOCAL, token: Token = None
) -> None:
    """Show a project's progress, agreement, best workers and plan to finish."""
    with calling(url, token) as client:
        summary: Summary = client.call("GET", "project", Summary, project=choose(client, project))
    if as_json:
        return print_json(summary)
    plan = summary.plan
    out.print(plain(summary.project, "bold"), *["(shadow mode)"] * summary.policy.bans.shadow)
    spent = f"{summary.labels:,} given"
    if overlap := summary.policy.cost.overlap:
        spent += f", {summary.labels_saved:,} saved against {overlap:,} an item"
    if summary.tasks_left is not None:
        spent += f"; the budget buys {counted(summary.tasks_left, 'more task')}"
    out.print(f"Labels   {spent}")
    answers, unit, items = sum(summary.items.values()), "item", tally(summary.items) or "none"
    if answers != summary.distinct_items:
        unit, items = "answer", f"{summary.distinct_items:,}, with {answers:,} answers: {items}"
    out.print(f"Items    {items}" + f"; {plan.unlabelled:,} not begun" * bool(plan.unlabelled))
    for title, counts in (("Workers", summary.workers), ("Alerts", summary.open_alerts)):
        out.print(f"{title:8} {tally(counts) or 'none'}")
    to_do = f"about {counted(plan.labels, 'more label')} on {counted(plan.items, unit)}"
    if plan.labels_high > plan.labels_low:
        to_do += f" (likely {plan.labels_low:,} to {plan.labels_high:,})"
    hire = f", with {counted(plan.new_workers, 'new worker')}" if plan.new_workers else ""
    if plan.new_workers and plan.present_labels:
        hire = (
            f"; the present workers can give {plan.present_labels:,}, and the rest come{hire[1:]}"
        )
    if summary.guideline:
        out.print(plain(f"Rules    guideline {summary.guideline}"))
    if qualifying := tally(summary.qualifications):
        out.print(f"Qualify  {qualifying}")
    out.print(f"To do    {to_do + hire if plan.items else 'nothing'}\n")
    if not summary.views:
        return None
    print_table(
        "View,Scale,>Labels,>Agreement,>Accuracy,Best workers",
        (
            (
                name or "(default)",
                view.scale,
                number(view.labels),
                alpha(view.agreement),
                percent(view.crowd_accuracy),
                number(view.best_workers),
            )
            for name, view in summary.views.items()
        ),
    )


def problems(
    project: ProjectOption = None, as_json: AsJson = False, url: Url = LOCAL, token: Token = None
) -> None:
    """List the latest rejected events and refused deliveries."""
    with calling(url, token) as client:
        found: Problems = client.call("GET", "problems", Problems, project=project)
    if as_json:
        return print_json(found)
    for held in found.held:
        waiting = f"Project {held.project} is held, with {counted(held.events, 'event')} waiting"
        out.print(plain(f"{waiting}: {held.reason}", "red"))
    out.print(f"Rejected events: {found.total:,}", style="bold underline")
    if found.causes:
        print_table(">Count,Cause", ((number(c.count), c.reason) for c in found.causes))
        out.print()
    print_table(
        "Time,Project,Place,Reason",
        ((moment(r.time), number(r.project), _place(r), r.reason) for r in found.rejected),
    )
    out.print("\nRefused deliveries", style="bold underline")
    print_table(
        "Time,Feed,Alert,Reason",
        ((moment(r.time), r.destination, r.alert.id, r.reason) for r in found.refused),
    )


def _place(rejected: Rejected) -> str:
    return "a post" if rejected.partition == POSTS else f"{rejected.partition}:{rejected.offset}"


COMMANDS = (projects, status, problems)
