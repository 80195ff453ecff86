"""A label whose parts have columns of their own: a span's or a box's numbers, or each tag."""

from collections import Counter
from itertools import islice

from streamer.core.api.fields import NOTHING, BadEvent, label_of, shown
from streamer.formats.cells import TICKS, UNKNOWN, YES, Values, flag_of, tick_of
from streamer.formats.columns import Columns
from streamer.formats.decimals import Decimals
from streamer.formats.layouts.base import text_at
from streamer.formats.objects import KEYS, box_of
from streamer.formats.reading import Options, listed
from streamer.formats.table import Cells, InputTable

_SAMPLE_CELLS = 50_000
_MOST = 0.9  # of a tag's cells; any other is a bad row


class ShapeColumns:
    """Each row is one object of a label. It is false if the table has no such columns."""

    def __init__(
        self, table: InputTable, columns: Columns, options: Options, values: Values
    ) -> None:
        self._scale = scale = values.policy.scale
        self._names = next((n for n in KEYS.get(scale, ()) if columns.has(*n)), ())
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
            return NOTHING
        try:
            numbers = [float(self._numbers.plain(text)) for text in texts]
        except ValueError:
            raise BadEvent(
                f"{', '.join(self._names)} must be numbers, not {shown(texts)}"
            ) from None
        if self._scale == "boxes":
            shape = box_of(numbers, self._names)
        else:
            shape = {"start": numbers[0], "end": numbers[1]}
        return label_of("label", shape | ({} if name in UNKNOWN else {"label": name}))


class TagColumns:
    """The most of some columns that mark a tag in one way, such as 1 and 0. It may be false."""

    def __init__(self, table: InputTable, columns: Columns, candidates: list[int]) -> None:
        rows = (
            list(islice(table.good_rows(), _SAMPLE_CELLS // len(candidates)))
            if candidates[1:]
            else []
        )
        cells = {at: Counter(filter(None, (tick_of(row[at]) for row in rows))) for at in candidates}
        alike = (
            [
                at
                for at, own in cells.items()
                if sum(own[x] for x in yes | no) >= _MOST * own.total()
            ]
            for yes, no in TICKS
        )
        found = max(alike, key=len)
        is_ticked = any(YES.intersection(cells[at]) for at in found)
        self.at = found if len(found) > 1 and is_ticked else []
        self._names = columns.names

    def __bool__(self) -> bool:
        return bool(self.at)

    def hint(self) -> str:
        """Say how to read these columns as tags."""
        names = listed((self._names[at] for at in self.at), 3)
        return f"if each of {names} is a tag, add --scale tags"

    def answer(self, cells: Cells) -> str | None:
        """Return the tags that a row marks."""
        names = (self._names[at] for at in self.at if flag_of(self._names[at], cells[at]))
        return label_of("label", sorted(names))
