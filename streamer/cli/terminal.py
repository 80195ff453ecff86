"""Print lines and tables so that users' text stays text. A cell is rich's `Text`, or any value."""

from collections.abc import Iterable, Sequence
from typing import NoReturn

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

out = Console(highlight=False, markup=False, emoji=False)
err = Console(highlight=False, markup=False, emoji=False, stderr=True)


def plain(text: object, style: str = "") -> Text:
    """Return text with no markup, and with control characters spelled out rather than obeyed."""
    return Text("".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text)), style)


def fail(message: object) -> NoReturn:
    """Print an error and exit with status 1."""
    err.print(Text("error: ", "bold red") + plain(message), soft_wrap=True)
    raise typer.Exit(1)


def print_table(
    columns: str | Sequence[str],
    rows: Iterable[Iterable[object]],
    total: int | None = None,
    *,
    rest: str = "see more with --limit",
) -> None:
    """Print rows under titles, given as a list or with commas. ">Title" is right-aligned.

    If `total` is more than the rows, a last line says so, and where to find the `rest`.
    """
    table = Table(box=None, pad_edge=False, header_style="bold")
    for title in columns.split(",") if isinstance(columns, str) else columns:
        name = title.removeprefix(">")
        table.add_column(plain(name), justify="left" if name == title else "right", overflow="fold")
    out.print(table if _filled(table, rows).row_count else "None.")
    if total is not None and total > table.row_count:
        out.print(f"The first {table.row_count:,} of {total:,}; {rest}.", style="dim")


def facts_table(facts: Iterable[tuple[object, object]]) -> Table:
    """Return names and their values in two columns, with no titles."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    return _filled(table, facts)


def _filled(table: Table, rows: Iterable[Iterable[object]]) -> Table:
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return table
