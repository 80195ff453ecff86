"""`streamer items`."""

from typing import Annotated

import typer

from streamer.cli.remote import (
    LOCAL,
    AsJson,
    Limit,
    ProjectOption,
    Token,
    Url,
    calling,
    choose,
    print_json,
    row_limit,
    status_text,
)
from streamer.cli.terminal import plain, print_table
from streamer.core.api.outputs import Consensus, ItemStatus
from streamer.web.replies import ItemOrder, Listing
from streamer.web.wording import alpha, between, confidence, number

Status = Annotated[ItemStatus | None, typer.Option(help="Only these; open ones need labels.")]


def items(
    project: ProjectOption = None,
    status: Status = None,
    search: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only names or texts that contain this.")
    ] = None,
    sort: Annotated[ItemOrder, typer.Option(help="What to sort by.")] = "name",
    descending: Annotated[bool, typer.Option("--descending", help="Highest first.")] = False,
    limit: Limit = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """List items with their consensus."""
    query = {"status": status, "q": search, "order": sort, "descending": descending}
    with calling(url, token) as client:
        limit, project = row_limit(limit, as_json), choose(client, project)
        found = client.listing("items", Listing[Consensus], limit, project=project, **query)
    if as_json:
        return print_json(found.rows)
    columns = "Item,View,Label,>Confidence,>Labels,Status,>Needs"
    print_table(columns, map(_cells, found.rows), found.total)


def _cells(row: Consensus) -> tuple[object, ...]:
    label = plain(row.label)
    if row.gold:
        label += plain(" (gold)", "dim")
    elif row.ruled:
        label += plain(" (ruled)", "dim")
    elif row.models_only:
        label += plain(" (models only)", "dim")
    elif row.score is not None and row.low is not None and row.high is not None:
        label += plain(f" (mean {alpha(row.score)}, {between(row.low, row.high)})", "dim")
    elif row.low is not None and row.high is not None:
        label += plain(f" ({between(row.low, row.high)})", "dim")
    answer = row.item, row.view, label, confidence(row.confidence)
    return *answer, number(row.labels), status_text(row.status), row.needs or ""


COMMANDS = (items,)
