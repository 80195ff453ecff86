"""A span or a box whose numbers have columns of their own."""

from streamer.core.api.fields import BadEvent, label_of, shown
from streamer.formats.cells import UNKNOWN, Values
from streamer.formats.columns import Columns
from streamer.formats.decimals import Decimals
from streamer.formats.layouts.base import text_at
from streamer.formats.reading import Options
from streamer.formats.table import Cells, Table

_KEYS = {"spans": ("start", "end"), "boxes": ("x", "y", "width", "height")}
_CORNERS = (("xmin", "ymin", "xmax", "ymax"), ("x1", "y1", "x2", "y2"))
# Corners go first: beside them, a width and a height are the image's.
_NAMES = {
    "spans": (("start", "end"), ("start_offset", "end_offset")),
    "boxes": (*_CORNERS, _KEYS["boxes"], ("x", "y", "w", "h"), ("left", "top", "width", "height")),
}


class ShapeColumns:
    """Each row is one object of a label. It is false if the table has no such columns."""

    def __init__(self, table: Table, columns: Columns, options: Options, values: Values) -> None:
        scale = values.policy.scale
        self._names = next((n for n in _NAMES.get(scale, ()) if columns.has(*n)), ())
        self._keys = _KEYS.get(scale, ())
        self._at = [columns.named(scale, name) for name in self._names]
        self._numbers = Decimals(
            columns.file,
            options.decimal,
            lambda: (cells[at] for cells in table.good_rows() for at in self._at),
            may_be_european=table.separator == ";",
        )

    def __bool__(self) -> bool:
        return bool(self._at)

    def answer(self, cells: Cells, name: str) -> str | None:
        """Return a row's object, of the class `name`. A row without numbers marks nothing."""
        texts = [text_at(cells, at) for at in self._at]
        if UNKNOWN.issuperset(texts):
            return "[]"
        try:
            numbers = [float(self._numbers.plain(text)) for text in texts]
        except ValueError:
            raise BadEvent(
                f"{', '.join(self._names)} must be numbers, not {shown(texts)}"
            ) from None
        if self._names in _CORNERS:
            numbers[2:] = numbers[2] - numbers[0], numbers[3] - numbers[1]
        shape = dict(zip(self._keys, numbers, strict=True))
        return label_of("label", shape | ({} if name in UNKNOWN else {"label": name}))
