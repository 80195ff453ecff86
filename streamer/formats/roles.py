"""The roles of the columns or keys in a file with one label a row."""

from itertools import islice

from streamer.core.api.limits import MAX_NAME_CHARS
from streamer.formats.cells import Values, cell_text
from streamer.formats.columns import OPTIONAL, Columns
from streamer.formats.gather import has_objects
from streamer.formats.inputs import Inputs
from streamer.formats.lists import nested_in
from streamer.formats.pairs import PairColumns, Rows, unflagged_pairs
from streamer.formats.reading import BadFile, Options, Reader, listed
from streamer.formats.source import Origin

_SAMPLE_ROWS = 1_000


class LabelRoles:
    """Building one gives the columns their roles. `at` has those of the label's other fields."""

    def __init__(self, columns: Columns, options: Options, values: Values, rows: Rows) -> None:
        self._columns, self._options, self._values, self._rows = columns, options, values, rows
        self._sample = list(islice(rows(), _SAMPLE_ROWS))
        self.answers = list(dict.fromkeys(columns.named("label", name) for name in options.label))
        self.pairs = PairColumns(columns, options, values)
        optional = (*OPTIONAL, *(["strength"] if self.pairs else []))
        roles = ("item", "worker", *(() if self.answers else ("label",)), *optional)
        self.at = columns.assign(options, (), roles)
        if "label" in self.at:
            self.answers = [self.at.pop("label")]
        for role in [role for role in self.at if self._is_misnamed(role)]:
            del columns.roles[self.at.pop(role)]
        self.named: dict[str, str] = {}  # a worker or an item that only the file's name gives

    def settle(self, reader: Reader, origin: Origin | None, *, has_answers: bool = False) -> None:
        """Find what the rows show, or raise BadFile naming the flag that is missing."""
        columns, item = self._columns, self.at.get("item")
        if self.pairs:
            name = None if item is None else lambda row: cell_text(row[item]).strip()
            self.pairs.tell_apart(self._rows, name)
        else:
            label = next(iter(self.answers), None)
            reader.doubts += unflagged_pairs(columns, lambda: self._sample, item, label)
        self.inputs = Inputs(columns, self.pairs)
        needed = ("worker",) if self.pairs else ("item", "worker")
        missing = [role for role in needed if role not in self.at]
        if not (self.answers or has_answers):
            raise columns.missing([*missing, "label"][0])
        if missing:
            self.named = {missing[0]: self._own_name(origin, missing)}
            reader.named = missing[0]
        if not (self._options.has_scale or self._options.is_for_service):
            self._check_order()

    def _column(self, at: int) -> list[str]:
        return [cell_text(row[at]).strip() for row in self._sample]

    def _is_misnamed(self, role: str) -> bool:
        """Say whether a column only has a role's name: a system prompt, or a question's words."""
        if getattr(self._options, role, None):
            return False
        if role in ("system", "team", "guideline"):
            return any(len(cell) > MAX_NAME_CHARS for cell in self._column(self.at[role]))
        if role != "view" or self._columns.keys[self.at[role]] != "question":
            return False
        views, items = self._column(self.at[role]), self._column(self.at.get("item", self.at[role]))
        return len(set(zip(items, views, strict=True))) == len(set(views)) == len(set(items)) > 2

    def _own_name(self, origin: Origin | None, missing: list[str]) -> str:
        """It takes several files for a name to tell anything apart.

        If the rows' other roles come again and again, the file has the column by some other name.
        """
        if origin and len(missing) == 1 and getattr(self._options, missing[0]) == "":
            return origin.own_name
        if origin and len(missing) == 1 and origin.is_one_of_many:
            known = [self.at[role] for role in ("item", "worker", "view") if role in self.at]
            keys = set(zip(*map(self._column, (*known, *self.pairs.sides)), strict=True))
            are_parts = has_objects(self._values) and not self._columns.free()
            if are_parts or len(keys) >= 0.9 * len(self._sample):
                return origin.own_name
        raise self._columns.missing(missing[0])

    def _check_order(self) -> None:
        """Refuse lists whose order seems to be the answer, which a class would lose."""
        for at in self.answers:
            lists = [nested_in(cell) for cell in set(self._column(at)) - {""}]
            if not all(isinstance(one, list) and len(one) > 1 for one in lists):
                continue
            orders = {tuple(map(str, one)) for one in lists if not isinstance(one[0], dict)}
            if len(set(map(frozenset, orders))) < len(orders):
                raise BadFile(
                    f"{self._columns.file}: the lists in {listed([self._columns.names[at]])} have "
                    "the same names in different orders; add --scale ranking if the order counts, "
                    "or --scale tags if it does not"
                )
