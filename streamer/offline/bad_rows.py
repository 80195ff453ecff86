"""The rows that were left out, with where they are and why."""

import tempfile
from collections.abc import Iterator

import msgspec
from msgspec import Struct

_FIRST = 10


class RejectedRow(Struct, frozen=True, array_like=True):
    """`place` counts lines, or in a JSON array records."""

    file: str
    unit: str
    place: int
    reason: str

    def __str__(self) -> str:
        return f"{self.file} {self.unit} {self.place}: {self.reason}"


class BadRows:
    """Every bad row, on disk once they are many. The first few are at hand for a message."""

    def __init__(self) -> None:
        self.first: list[RejectedRow] = []
        self._count = 0
        self._all = tempfile.SpooledTemporaryFile(1 << 20)  # noqa: SIM115

    def add(self, file: str, unit: str, place: int, error: Exception) -> RejectedRow:
        """Record a row. Add them all before reading any back."""
        reason = str(error)
        if "is not valid Unicode" in reason:
            reason += "; save the file as UTF-8, or name its encoding, as in --encoding cp1252"
        row = RejectedRow(printable(file), unit, place, printable(reason))
        self._count += 1
        self._all.write(msgspec.json.encode(row) + b"\n")
        if len(self.first) < _FIRST:
            self.first.append(row)
        return row

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[RejectedRow]:
        self._all.seek(0)
        return (msgspec.json.decode(line, type=RejectedRow) for line in self._all)

    def close(self) -> None:
        """Drop all but the first rows."""
        self._all.close()


def printable(text: str) -> str:
    """Spell out the bytes that could not be decoded, so that the text can be written again."""
    return text.encode(errors="backslashreplace").decode()
