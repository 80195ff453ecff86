"""A measured figure, and the table of them."""

from collections.abc import Iterable
from typing import NamedTuple


class Figure(NamedTuple):
    work: str
    measured: str
    target: str = ""
    met: bool | None = None  # None where there is no target


def table(figures: Iterable[Figure]) -> str:
    """Return the figures in Markdown."""
    verdicts = {True: "yes", False: "**no**", None: ""}
    rows = [f"| {f.work} | {f.measured} | {f.target} | {verdicts[f.met]} |" for f in figures]
    return "\n".join(["| Work | Measured | Target | Met |", "|---|---|---|---|", *rows])
