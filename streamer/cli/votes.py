"""`streamer item`, `votes` and `ranking`."""

from typing import Annotated

import typer

from streamer.cli.remote import (
    LOCAL,
    AsJson,
    ItemArgument,
    Limit,
    ProjectOption,
    Token,
    Url,
    ViewOption,
    WorkerArgument,
    calling,
    choose,
    print_json,
    row_limit,
    status_text,
)
from streamer.cli.tables import print_table
from streamer.cli.terminal import out, plain
from streamer.core.api.evaluation import Rank
from streamer.core.api.outputs import ItemDetail, Vote
from streamer.web.replies import Listing
from streamer.web.wording import between, confidence, number, percent

OnlyView = Annotated[str | None, typer.Option("--view", metavar="NAME", help="Only this view.")]


def item(
    name: ItemArgument,
    view: ViewOption = "",
    project: ProjectOption = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """Show an item's answer, why it has its status, and every vote."""
    with calling(url, token) as client:
        where = {"project": choose(client, project), "item": name, "view": view}
        detail: ItemDetail = client.call("GET", "detail", ItemDetail, **where)
    if as_json:
        return print_json(detail)
    out.print(plain(name, "bold"))
    for line in filter(None, (detail.about.text, detail.about.url) if detail.about else ()):
        out.print(plain(line, "dim"))
    if row := detail.consensus:
        answer = f"{row.label} ({confidence(row.confidence)})"
        if row.runner_up is not None:
            answer += f", then {row.runner_up} ({percent(row.runner_up_confidence)})"
        out.print(plain(f"{answer}: ") + status_text(row.status))
    out.print(plain(detail.why), "\n")
    rows = ((vote.worker, vote.label, *_verdict(vote)) for vote in detail.votes)
    print_table("Worker,Label,>Weight,Agrees,Counted", rows)


def votes(
    worker: WorkerArgument,
    view: OnlyView = None,
    project: ProjectOption = None,
    limit: Limit = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """List a worker's labels beside the consensus, disagreements first."""
    with calling(url, token) as client:
        whose = {"project": choose(client, project), "worker": worker, "view": view}
        found = client.listing("votes", Listing[Vote], row_limit(limit, as_json), **whose)
    if as_json:
        return print_json(found.rows)
    rows = ((v.item, v.view, v.label, v.consensus, *_verdict(v)) for v in found.rows)
    print_table("Item,View,Label,Consensus,>Weight,Agrees,Counted", rows, found.total)


def _verdict(vote: Vote) -> tuple[str, str, str]:
    return f"{vote.weight:z.2f}", number(vote.agrees), number(vote.counted)


def ranking(
    view: OnlyView = None,
    project: ProjectOption = None,
    limit: Limit = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """List the things compared in pairs, best first."""
    with calling(url, token) as client:
        where = {"project": choose(client, project), "view": view}
        found = client.listing("ranking", Listing[Rank], row_limit(limit, as_json), **where)
    if as_json:
        return print_json(found.rows)
    rows = (
        (r.name, r.view, f"{r.score:z.2f}", between(r.low, r.high), number(r.comparisons))
        for r in found.rows
    )
    print_table("Name,View,>Score,>95% interval,>Comparisons", rows, found.total)


COMMANDS = (item, votes, ranking)
