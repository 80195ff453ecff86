"""`streamer workers` and `worker`."""

from typing import Annotated, Any

import typer
from rich.padding import Padding

from streamer.cli.remote import (
    LOCAL,
    AsJson,
    Limit,
    ProjectOption,
    Since,
    TeamOption,
    Token,
    Until,
    Url,
    WorkerArgument,
    calling,
    choose,
    print_json,
    row_limit,
    status_text,
)
from streamer.cli.teams import print_work
from streamer.cli.terminal import out, plain, print_table
from streamer.core.api.outputs import Qualification, Summary, WorkerRecord, WorkerStatus
from streamer.core.api.teams import WorkerWork, WorkReport
from streamer.web.kinds import kind_of
from streamer.web.replies import Listing, WorkerPage
from streamer.web.wording import (
    HOLDS,
    counted,
    diagnostics,
    examples,
    facts,
    moment,
    number,
    percent,
    with_interval,
)

_COLUMNS = "Worker,Status,>Risk,>Accuracy (95%),>Labels,>Gold"


def workers(
    project: ProjectOption = None,
    status: Annotated[WorkerStatus | None, typer.Option(help="Only these.")] = None,
    search: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only names that contain this.")
    ] = None,
    held: Annotated[bool, typer.Option("--held", help="Only bans that wait for a person.")] = False,
    qualification: Annotated[Qualification | None, typer.Option(help="Only these.")] = None,
    team: TeamOption = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """List workers, riskiest first; or by name, their figures for a period."""
    from streamer.store.rows import rank_of

    limit = row_limit(limit, as_json)
    with calling(url, token) as client:
        project = choose(client, project)
        only = {"status": status, "q": search, "held": held, "qualification": qualification}
        if since or until:
            which = {"project": project, "since": since, "until": until, "team": team}
            work = client.listing("workers", Listing[WorkerWork], limit, **which, **only)
            if as_json:
                return print_json(work.rows)
            untimed = client.call("GET", "teams", WorkReport, **which).untimed
            return print_work(work.rows, untimed, work.total)
        # Only the order by name holds still while a long list is read.
        order = "risk" if limit else "name"
        rows = client.rows(
            "workers", WorkerPage, limit, project=project, order=order, team=team, **only
        )
        counts = client.call("GET", "project", Summary, project=project).workers
    rows.sort(key=rank_of)
    if as_json:
        return print_json(rows)
    total = counts.get(status, 0) if status else sum(counts.values())
    print_table(
        _COLUMNS, map(_cells, rows), None if search or held or team or qualification else total
    )


def _cells(record: WorkerRecord) -> tuple[object, ...]:
    mark = " (held)" if record.held else " (trusted)" if record.trusted else ""
    mark += {"failed": " (not qualified)", "testing": " (qualifying)"}.get(
        record.qualification or "", ""
    )
    gold = record.gold_right + record.gold_wrong
    return (
        record.worker,
        status_text(record.status) + mark,
        percent(record.risk),
        with_interval(record),
        number(record.labels),
        f"{record.gold_right:,} of {gold:,}" if gold else number(None),
    )


def worker(
    name: WorkerArgument,
    project: ProjectOption = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """Show a worker's record, with each decision and its evidence."""
    with calling(url, token) as client:
        project = choose(client, project)
        record: WorkerRecord = client.call(
            "GET", "worker", WorkerRecord, project=project, worker=name
        )
        summary: Summary = client.call("GET", "project", Summary, project=project)
    if as_json:
        return print_json(record)
    print_table(_COLUMNS, [_cells(record)])
    out.print()
    if record.reason:
        out.print(plain(record.reason))
    if prior := record.prior:
        known = f"Known from {prior.source or 'elsewhere'}: {percent(prior.accuracy)} right"
        out.print(plain(f"{known} on {counted(prior.labels, 'label')}."))
    if record.team:
        out.print(plain(f"In team {record.team}."))
    if record.bloc:
        out.print(plain(f"Counts as one source with the rest of bloc {record.bloc}."))
    if record.held:
        out.print(f"The ban is held: {HOLDS[record.held]}.")
    out.print(f"Chance that the next label is right: {percent(record.forecast)}.")
    if record.gold_due:
        out.print("The next task should be gold.")
    for view, skill in record.views.items():
        out.print()
        out.print(plain(f"Answers in {view}" if view else "Answers", "bold underline"))
        means = kind_of(summary.policy.scale_of(view)).accuracy_means
        print_table(
            "Measure,Value,Meaning", diagnostics(skill, means, summary.policy.is_subjective(view))
        )
    for decision in record.history:
        when = f", {moment(decision.time)}" if decision.time is not None else ""
        title = f"{decision.action.capitalize()} by {decision.by} after "
        title += counted(decision.labels, "label")
        out.print()
        out.print(plain(title + when, "bold underline"))
        out.print(plain(decision.reason))
        _print_evidence(decision.evidence)


def _print_evidence(evidence: dict[str, Any]) -> None:
    for line in (*map(": ".join, facts(evidence)), *examples(evidence)):
        out.print(Padding.indent(plain(line), 2))


COMMANDS = (workers, worker)
