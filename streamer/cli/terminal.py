"""Print to a terminal so that users' text stays text."""

from typing import NoReturn

import typer
from rich.console import Console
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
