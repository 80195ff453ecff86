"""`streamer teams`, `report` and `feedback`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamer.cli.remote import (
    LOCAL,
    AsJson,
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
)
from streamer.cli.terminal import fail, out, plain, print_table
from streamer.core.api.teams import Feedback, TeamReport, Work, WorkerWork, WorkReport
from streamer.web.wording import counted, duration, number, percent, period, with_interval

if TYPE_CHECKING:
    from streamer.web.client import Connection

HtmlFile = Annotated[
    Path | None,
    typer.Option("--out", "-o", metavar="FILE", help="Write it as one HTML file, to hand on."),
]

_COLUMNS = ">Labels,>Accuracy (95%),>Accepted,>Time"


def teams(
    since: Since = None,
    until: Until = None,
    team: TeamOption = None,
    project: ProjectOption = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """List each team's labels, accuracy, share accepted at first check and time on task."""
    with calling(url, token) as client:
        which = {"project": choose(client, project), "since": since, "until": until, "team": team}
        work: WorkReport = client.call("GET", "teams", WorkReport, **which)
    if as_json:
        return print_json(work.teams)
    rows = (
        (t.team or "(none)", number(t.workers), number(t.banned), *_cells(t)) for t in work.teams
    )
    print_table(f"Team,>Workers,>Banned,{_COLUMNS}", rows)
    _say_untimed(work.untimed)


def report(
    team: Annotated[str, typer.Argument(metavar="TEAM", help="The team.")],
    since: Since = None,
    until: Until = None,
    file: HtmlFile = None,
    project: ProjectOption = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """Show a team's report for its manager: by default, the seven days up to the latest label."""
    with calling(url, token) as client:
        which = {"project": choose(client, project), "since": since, "until": until, "team": team}
        if file:
            return _save(client, "team.html", file, which)
        found: TeamReport = client.call("GET", "team", TeamReport, **which)
    if as_json:
        return print_json(found)
    out.print(plain(f"{team}: {period(found.since, found.until)}", "bold"))
    totals = {"This period": found.total, "The one before": found.previous}
    print_table(f",{_COLUMNS}", ((name, *_cells(work)) for name, work in totals.items() if work))
    out.print()
    print_work(found.workers, found.untimed)


def feedback(
    worker: WorkerArgument,
    since: Since = None,
    until: Until = None,
    file: HtmlFile = None,
    project: ProjectOption = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """Show a worker's own mistakes. It has no gold in it, so they may see it."""
    with calling(url, token) as client:
        which = {"project": choose(client, project), "since": since, "until": until}
        if file:
            return _save(client, "feedback.html", file, which | {"worker": worker})
        found: Feedback = client.call("GET", "feedback", Feedback, worker=worker, **which)
    if as_json:
        return print_json(found)
    out.print(plain(f"{worker}: {found.wrong:,} of {counted(found.labels, 'label')} found wrong."))
    rows = (
        (each.item, each.view, each.label, number(each.expected), each.found_by, each.reason)
        for each in found.mistakes
    )
    print_table("Item,View,Given,Should be,Found by,Reason", rows)


def print_work(workers: list[WorkerWork], untimed: int, total: int | None = None) -> None:
    """Print workers' figures for a period."""
    rows = ((w.worker + " (banned)" * w.banned, w.team, *_cells(w)) for w in workers)
    print_table(f"Worker,Team,{_COLUMNS}", rows, total)
    _say_untimed(untimed)


def _cells(work: Work) -> tuple[str, ...]:
    accepted = percent(work.accepted_share) + f" of {work.checked:,}" * bool(work.checked)
    return number(work.labels), with_interval(work), accepted, duration(work.seconds)


def _say_untimed(count: int) -> None:
    if count:
        out.print(f"This leaves out {counted(count, 'label')} with no time.", style="yellow")


def _save(client: "Connection", path: str, file: Path, query: dict[str, Any]) -> None:
    if file.suffix.lower() not in (".html", ".htm"):
        fail(f"{file} must end in .html; --json gives the figures")
    with client.open("GET", path, **query) as response:
        whole = response.read()
    try:
        file.write_bytes(whole)
    except OSError as error:
        fail(f"cannot write {file}: {error.strerror or error}")
    out.print(plain(f"Wrote {file}."), soft_wrap=True)


COMMANDS = (teams, report, feedback)
