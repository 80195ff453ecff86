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
    print_table,
    row_limit,
    status_text,
)
from streamer.cli.terminal import plain
from streamer.core.api.outputs import Consensus, ItemStatus, Summary
from streamer.web.replies import ItemPage
from streamer.web.wording import between, confidence, number

Status = Annotated[ItemStatus | None, typer.Option(help="Only these; open ones need labels.")]


def items(
    project: ProjectOption = None,
    status: Status = None,
    limit: Limit = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """List items with their consensus."""
    with calling(url, token) as client:
        project = choose(client, project)
        limit = row_limit(limit, as_json)
        rows = client.rows("items", ItemPage, limit, project=project, status=status)
        counts = client.call("GET", "project", Summary, project=project).items
    if as_json:
        return print_json(rows)
    total = counts.get(status, 0) if status else sum(counts.values())
    print_table("Item,View,Label,>Confidence,>Labels,Status,>Needs", map(_cells, rows), total)


def _cells(row: Consensus) -> tuple[object, ...]:
    label = plain(row.label)
    if row.gold:
        label += plain(" (gold)", "dim")
    elif row.low is not None and row.high is not None:
        label += plain(f" ({between(row.low, row.high)})", "dim")
    answer = row.item, row.view, label, confidence(row.confidence)
    return *answer, number(row.labels), status_text(row.status), row.needs or ""


COMMANDS = (items,)
