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
from streamer.cli.terminal import out, plain, print_table
from streamer.core.api.evaluation import Rank
from streamer.core.api.outputs import ItemDetail, Vote
from streamer.web.kinds import kind_of
from streamer.web.replies import Listing
from streamer.web.wording import STRENGTHS, between, confidence, number, percent, within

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
        if interval := kind_of(detail.scale).interval(row):
            out.print(plain(f"With its 95% interval: {interval}."))
    if shares := sorted(detail.shares.items(), key=lambda each: -each[1])[:12]:
        said = ", ".join(f"{label} ({percent(share)})" for label, share in shares)
        out.print(plain(f"People would say: {said}."))
    if ruling := detail.ruling:
        out.print(plain(f"{ruling.by or 'An expert'} ruled {ruling.label}. {ruling.reason}"))
    for each in detail.rejections:
        out.print(plain(f"{each.by or 'A reviewer'} rejected {each.worker}'s label. {each.reason}"))
    out.print(plain(detail.why), "\n")
    graded = {worker: f" ({STRENGTHS[each]})" for worker, each in detail.strengths.items()}
    rows = ((x.worker, x.label + graded.get(x.worker, ""), *_verdict(x)) for x in detail.votes)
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
    """List the systems, or the things compared, best first."""
    with calling(url, token) as client:
        where = {"project": choose(client, project), "view": view}
        found = client.listing("ranking", Listing[Rank], row_limit(limit, as_json), **where)
    if as_json:
        return print_json(found.rows)
    print_table(
        "Name,View,>Score,>95% interval,>Labelled,Ahead of the next",
        map(_rank_cells, found.rows),
        found.total,
    )
    if judges := sorted({row.judge or "" for row in found.rows if row.basis == "judge"}):
        out.print(plain(f"* No person has labelled it: it is the opinion of {', '.join(judges)}."))


def _rank_cells(row: Rank) -> tuple[str, ...]:
    ahead = {True: "yes", False: "too close to tell", None: ""}[row.ahead_of_next]
    if row.labels_needed:
        ahead = f"{row.labels_needed:,} more labels would tell"
    score = within(row.score, row.low, row.high) + "*" * (row.basis == "judge")
    return row.name, row.view, score, between(row.low, row.high), number(row.comparisons), ahead


COMMANDS = (item, votes, ranking)
