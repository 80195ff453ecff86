"""Cut many plain lines of a table into columns, with no Python object for each cell."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Floats, Ints
from streamer.core.api.columns import Coded
from streamer.formats.coded import in_order

_MAX_WORDS = 16  # of eight bytes in a cell; a column with a longer one goes cell by cell
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], "<u8")
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_QUOTE, _RETURN, _FEED = b'"\r\n'
_floats = msgspec.json.Decoder(list[float]).decode


class Grid(Sequence[list[str]]):
    """Lines that are each one full row. `starts` and `stops` bound each cell's bytes."""

    def __init__(self, data: bytes, starts: Ints, stops: Ints) -> None:
        self._data, self._starts, self._stops = data, starts, stops
        self._columns: dict[int, Coded] = {}

    @classmethod
    def of(cls, lines: str, mark: str, width: int) -> "Grid | None":
        """Return None unless each line has `width` cells, with quotes only round whole cells."""
        data = lines.encode(errors="surrogatepass")
        if data[-1:] not in b"\r\n" or b"\0" in data:
            return None
        text = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero((text == ord(mark)) | (text == data[-1]))
        if len(ends) % width or (text[ends[width - 1 :: width]] != data[-1]).any():
            return None
        starts, stops = np.append(0, ends[:-1] + 1).reshape(-1, width), ends.reshape(-1, width)
        returns = text[stops[:, -1] - 1] == _RETURN
        stops[:, -1] -= returns
        if np.count_nonzero((text == _RETURN) | (text == _FEED)) != len(stops) + returns.sum():
            return None
        if b'"' in data:
            quoted = (text[starts] == _QUOTE) & (text[stops - 1] == _QUOTE) & (stops > starts + 1)
            if np.count_nonzero(text == _QUOTE) != 2 * quoted.sum():
                return None
            starts, stops = starts + quoted, stops - quoted
        return cls(data + bytes(8 * _MAX_WORDS + 8), starts, stops)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, at: Any) -> Any:
        """Return a row's cells, or for a slice a Grid."""
        if isinstance(at, slice):
            return Grid(self._data, self._starts[at], self._stops[at])
        return self._texts(self._starts[at], self._stops[at])

    def column(self, at: int) -> Coded:
        """Return a column's text."""
        if at not in self._columns:
            found = None if (words := self._words(at)) is None else _distinct(words)
            self._columns[at] = found or Coded.of(
                self._texts(self._starts[:, at], self._stops[:, at])
            )
        return self._columns[at]

    def numbers(self, at: int) -> Floats | None:
        """Return a column's numbers, or None unless each cell is one as JSON spells it."""
        if (words := self._words(at)) is None:
            return None
        listed = np.insert(words, 0, ord(","), axis=1).tobytes().translate(None, b"\0")
        try:
            found = _floats(b"[%s]" % listed[1:])
        except msgspec.DecodeError:
            return None
        return np.fromiter(found, np.float64) if len(found) == len(words) else None

    def _texts(self, starts: Ints, stops: Ints) -> list[str]:
        bounds = map(slice, starts.tolist(), stops.tolist())
        return _decoded(list(map(self._data.__getitem__, bounds)))

    def _words(self, at: int) -> NDArray[np.uint64] | None:
        """Return each cell's bytes, eight at a time and filled up with zeros."""
        starts = self._starts[:, at, None]
        sizes = self._stops[:, at, None] - starts
        if sizes.max() > 8 * _MAX_WORDS:
            return None
        steps = np.arange(0, max(sizes.max(), 1), 8)
        anywhere: Any = np.ndarray(len(self._data) - 7, "<u8", self._data, strides=(1,))
        words: NDArray[np.uint64] = anywhere[starts + steps] & _MASKS[np.clip(sizes - steps, 0, 8)]
        return words


def _distinct(words: NDArray[np.uint64]) -> Coded | None:
    """Group equal cells by a hash; return None if that joins two that differ."""
    keys = words[:, 0]
    for more in words.T[1:]:
        keys = (keys ^ keys >> np.uint64(29)) * _MIXER + more
    firsts, codes = in_order(np.unique(keys, return_inverse=True)[1])
    examples = words[firsts]
    return (
        Coded(_decoded(_cells_of(examples).tolist()), codes)
        if (examples[codes] == words).all()
        else None
    )


def _cells_of(words: NDArray[np.uint64]) -> NDArray[np.bytes_]:
    return words.view(f"S{8 * words.shape[1]}").ravel()


def _decoded(cells: list[bytes]) -> list[str]:
    return b"\0".join(cells).decode(errors="surrogatepass").split("\0")
