"""`streamer items` and `export`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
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
from streamer.cli.terminal import fail, out, plain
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


def export(
    project: ProjectOption = None,
    file: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="Not standard output.")
    ] = None,
    status: Status = None,
    workers: Annotated[bool, typer.Option("--workers", help="Export workers instead.")] = False,
    overall: Annotated[
        bool, typer.Option("--overall", help="Export each item's overall grade instead.")
    ] = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """Write the consensus as CSV."""
    if sum(map(bool, (status, workers, overall))) > 1:
        fail("give only one of --status, --workers and --overall")
    path = "workers.csv" if workers else "overall.csv" if overall else "consensus.csv"
    with (
        calling(url, token) as client,
        client.open("GET", path, project=choose(client, project), status=status) as response,
    ):
        if file:
            _save(response.iter_bytes(), file)
        elif sys.stdout.isatty():
            for line in response.iter_lines():
                out.print(plain(line), soft_wrap=True)
        else:
            for chunk in response.iter_bytes():
                sys.stdout.buffer.write(chunk)


def _save(chunks: Iterable[bytes], file: Path) -> None:
    """Leave the file as it was unless the whole export arrives."""
    try:
        with TemporaryFile() as whole:
            whole.writelines(chunks)
            whole.seek(0)
            with file.open("wb") as target:
                copyfileobj(whole, target)
    except OSError as error:
        fail(f"cannot write {file}: {error.strerror}")


COMMANDS = (items, export)
