"""Print tables. A cell is rich's `Text`, or any other value, which is shown as plain text."""

from collections.abc import Iterable, Sequence

from rich.table import Table
from rich.text import Text

from streamer.cli.terminal import out, plain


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
