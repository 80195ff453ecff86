"""A comparison as files spell it: two members, and the winner by name, by side or in words."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from msgspec.structs import replace

from streamer.core.api.fields import BadEvent, shown
from streamer.formats.cells import UNKNOWN, Values, cell_text
from streamer.formats.columns import Columns, can_name, key_of
from streamer.formats.lists import nested_in
from streamer.formats.reading import BadFile, Options

PAIR_HINT = "if each label chooses between two of its columns, add --scale pair"
TIE = "tie"

Record = Sequence[object]
Rows = Callable[[], Iterable[Record]]

_SIDES = ("left", "right")
_MEMBER_CHARS = 1_000
_SAMPLE_ROWS = 2_000
_OTHER_PAIRS = 0.1  # the share of rows that may name another pair than their item's by mistake
_SIDE_WORDS = {"left": 0, "a": 0, "first": 0, "leftvote": 0, "right": 1, "b": 1, "second": 1}
_SIDE_WORDS |= {"rightvote": 1}
_TIE_WORDS = {"tie", "tied", "draw", "equal", "equally", "same", "both", "neither", "neutral"}
_TIE_WORDS |= {"similar", "bothbad", "tievote", "nopreference", "nodifference", "inconsistent"}
_STRENGTHS = dict.fromkeys(("slightly", "slight", "somewhat", "marginally", "bit", "little"), 1)
_STRENGTHS |= dict.fromkeys(("weak", "weakly", "barely", "negligibly"), 1)
_STRENGTHS |= dict.fromkeys(("clearly", "clear", "moderately", "moderate"), 2)
_STRENGTHS |= dict.fromkeys(("much", "significantly", "strongly", "strong", "far", "lot"), 3)
_COMPARATIVES = {"better", "worse"}
_NOUNS = "model|response|answer|option|output|assistant|system|image|text|side"
_FILLERS = {*_NOUNS.split("|"), "is", "are", "the", "than", "about", "i", "one", "for", "vote"}
_FILLERS |= {"prefer", "prefers", "preferred", "preference", "wins", "win", "best", "very"}
_SPELLINGS = (
    (r"\ba (?=bit|little|lot|tie|draw)", ""),
    (r"\bno (?=preference|difference)", "no"),
    (rf"\b({_NOUNS}) ?[1a]\b", "a"),
    (rf"\b({_NOUNS}) ?[2b]\b", "b"),
    (">>", " much better "),
    (">", " better "),
    ("<<", " much worse "),
    ("<", " worse "),
    ("=", " tie "),
)


class PairColumns:
    """The columns of a file's pairs. It is false if its labels are not pairs.

    Where an item has several pairs or turns, each is an item of its own, with that one for topic.
    """

    def __init__(
        self, columns: Columns, options: Options, values: Values, *, is_needed: bool = True
    ) -> None:
        self._columns, self._options, self._policy = columns, options, values.policy
        scales = {values.policy.scale_of(view) for view in ("", *values.policy.views)}
        self._is_unknown = options.is_for_service and not options.has_scale
        self.sides: tuple[int, ...] = ()
        self._turn: int | None = None
        self._has_several = False
        self.text_columns: dict[str, int] = {}
        is_flagged = bool(options.left or options.right or options.graded)
        if "pair" not in scales and not self._is_unknown and is_flagged:
            raise BadFile("--left, --right and --graded are about pairs; add --scale pair")
        may_be = self._is_unknown and (is_flagged or columns.has(*_SIDES))
        if ("pair" in scales or may_be) and (is_needed or all(map(self._has_column, _SIDES))):
            found = columns.assign(options, _SIDES, ())
            self.sides = found["left"], found["right"]
            for role, side in zip(("left_text", "right_text"), self.sides, strict=True):
                is_text = can_name(role, columns.names[side])
                if (at := side if is_text else columns.find(role, first=True)) is not None:
                    self.text_columns[role] = at
        self._headings = tuple(key_of(columns.names[at]) for at in self.sides)

    def __bool__(self) -> bool:
        return bool(self.sides)

    def _has_column(self, side: str) -> bool:
        flag = getattr(self._options, side)
        return (
            self._columns.has(flag) if flag else any(can_name(side, n) for n in self._columns.names)
        )

    def tell_apart(self, rows: Rows, item_of: Callable[[Any], str] | None) -> None:
        """Find out whether the items' column names a question, which several pairs answer."""
        turn = next((at for at in self._columns.free() if self._columns.keys[at] == "turn"), None)
        if turn is not None and len({cell_text(row[turn]) for row in rows()}) > 1:
            self._turn, self._columns.roles[turn] = turn, "turn"
        self._has_several = item_of is not None and _has_several(rows(), item_of, self.sides)

    def applied(self, fields: dict[str, Any], row: Record) -> dict[str, Any]:
        """Return a label's fields, changed to have its members, winner and own item."""
        at_left, at_right = self.sides
        left, right = member_name(cell_text(row[at_left])), member_name(cell_text(row[at_right]))
        if self._has_several or self._turn is not None or "item" not in fields:
            self._name_item(fields, " vs ".join(sorted((left, right))) * bool(left and right), row)
        given, fields["strength"] = fields.get("strength"), None
        if self._is_unknown or self._policy.scale_of(cell_text(fields.get("view", ""))) == "pair":
            fields["left"], fields["right"], answer = left or None, right or None, fields["label"]
            is_plain = answer in (left, right, TIE, None) and not self._options.graded
            if left and right and not is_plain and answer is not None:
                found = winner_of(answer, left, right, self._headings, self._options.graded)
                fields["label"], fields["strength"] = found
            if given is not None and fields["label"] not in (TIE, None):
                fields["strength"] = _strength_of(given) or fields["strength"]
        return fields

    def _name_item(self, fields: dict[str, Any], pair: str, row: Record) -> None:
        item = cell_text(fields.get("item", pair))
        if item and self._has_several:
            fields["topic"] = fields.get("topic") or member_name(item, 200)
            item += f": {pair}"
        if item and self._turn is not None:
            item += f", turn {cell_text(row[self._turn]).strip()}"
        fields["item"] = item

    def texts(self, row: Record) -> dict[str, str]:
        """Return the two answers that a row compares, and a conversation's prompt as `text`."""
        found: dict[str, str] = {}
        turn = "" if self._turn is None else cell_text(row[self._turn]).strip()
        for role, at in self.text_columns.items():
            prompt, found[role] = _exchange(row[at], int(turn) if turn.isdecimal() else 0)
            found |= {"text": prompt} if prompt else {}
        if found and all(cell_text(row[at]).strip() for at in self.sides):
            found |= {
                s: member_name(cell_text(row[at])) for s, at in zip(_SIDES, self.sides, strict=True)
            }
        return found


def known_pairs(columns: Columns, options: Options, values: Values) -> PairColumns:
    """Return the pairs in a file of known answers, which need not have their columns."""
    flags = {
        side: flag if (flag := getattr(options, side)) and columns.has(flag) else None
        for side in _SIDES
    }
    return PairColumns(columns, replace(options, graded=None, **flags), values, is_needed=False)


def unflagged_pairs(columns: Columns, rows: Rows, item: int | None, label: int | None) -> list[str]:
    """Return a hint if labels look like pairs, or raise BadFile if they must be."""
    sides = [
        next((at for at in columns.free() if can_name(side, columns.names[at])), -1)
        for side in _SIDES
    ]
    if -1 in sides or label is None:
        return []
    sample, headings = list(islice(rows(), _SAMPLE_ROWS)), tuple(columns.keys[at] for at in sides)
    found: Counter[str] = Counter()
    for row in sample:
        left, right, answer = (cell_text(row[at]).strip() for at in (*sides, label))
        said = (0, None) if answer in (left, right) else _preference(answer, headings)
        found["other" if said is None else TIE if said[0] == 2 else "side"] += 1
    if not found["side"] or 2 * found["other"] >= len(sample):
        return [PAIR_HINT] * columns.has(*_SIDES)
    if item is None or _has_several(sample, lambda row: cell_text(row[item]), sides):
        names = " and ".join(columns.names[at] for at in sides)
        raise BadFile(
            f"{columns.file}: each label seems to choose between {names}; add --scale pair, "
            f"or if it does not, --ignore {columns.names[sides[0]]}"
        )
    return [PAIR_HINT]


def member_name(text: str, limit: int = _MEMBER_CHARS) -> str:
    """Cut a long text, keeping it apart from others that begin alike."""
    if len(text := text.strip()) <= limit:
        return text
    return f"{text[:limit]}... {zlib.crc32(text.encode(errors='replace')):08x}"


def winner_of(
    answer: str, left: str, right: str, headings: tuple[str, ...] = (), graded: str | None = None
) -> tuple[str, int | None]:
    """Return the member that an answer names, or "tie", and the strength if it gives one.

    `headings` are the keys of the two columns. `graded` is the side that positive numbers prefer.
    """
    answer = answer.strip()
    if graded and (number := re.fullmatch(r"([-+\u2212]?)([0-3])(\.0)?", answer)):
        is_left = (graded == "left") == (number[1] in "+")
        return ((left if is_left else right), int(number[2])) if number[2] != "0" else (TIE, None)
    if member_name(answer) in (left, right):
        return member_name(answer), None
    words = answer
    for name, side in sorted(zip((left, right), _SIDES, strict=True), key=lambda x: -len(x[0])):
        if name in words:
            words = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", side, words)
    if (found := _preference(words, headings)) is None:
        is_number = answer.lstrip("+-\u2212")[:1].isdigit()
        hint = "; for grades from -3 to 3, add --graded left or --graded right" * is_number
        raise BadEvent(
            f"the winner must be {shown(left)}, {shown(right)}, left, right or tie, "
            f"not {shown(answer)}{'' if graded else hint}"
        )
    return (left, right, TIE)[found[0]], found[1]


@lru_cache(1_024)
def _preference(answer: str, headings: tuple[str, ...]) -> tuple[int, int | None] | None:
    """Return 0 for left, 1 for right or 2 for a tie, and the strength. No word may be unknown."""
    if (key := key_of(answer)) and key in headings:
        return headings.index(key), None
    text = answer[:200].casefold().replace("_", " ")
    for pattern, plain in _SPELLINGS:
        text = re.sub(pattern, plain, text)
    words = [word for word in re.findall(r"\w+", text) if word not in _FILLERS]
    sides = [_SIDE_WORDS[word] for word in words if word in _SIDE_WORDS]
    rest = set(words) - _SIDE_WORDS.keys()
    if rest & _TIE_WORDS:
        is_plain = rest <= _TIE_WORDS | {"good", "bad", "and", "better"} and len(set(sides)) != 1
        return (2, None) if is_plain else None
    is_one_sided = len(sides) == 1 or (len(set(sides)) == len(sides) == 2 and rest & _COMPARATIVES)
    if not is_one_sided or not rest <= _STRENGTHS.keys() | _COMPARATIVES:
        return None
    grades = [_STRENGTHS[word] for word in words if word in _STRENGTHS]
    strength = grades[0] if grades else 2 if rest else None
    return sides[0] ^ ("worse" in rest), strength


def _strength_of(value: object) -> int | None:
    given = cell_text(value).strip().removesuffix(".0")
    strength = int(given) if given in ("1", "2", "3") else _STRENGTHS.get(given.casefold())
    if strength is None and given not in UNKNOWN:
        raise BadEvent(f"strength must be 1, 2 or 3, not {shown(given)}")
    return strength


def _has_several(rows: Iterable[Record], item_of: Callable[[Any], str], at: Sequence[int]) -> bool:
    counts: Counter[tuple[int, int]] = Counter()  # of rows, by item and pair
    for row in rows:
        left, right = cell_text(row[at[0]]).strip(), cell_text(row[at[1]]).strip()
        if left and right:
            counts[hash(item_of(row)), hash(left) + hash(right)] += 1
    usual: dict[int, int] = {}
    for (item, _), count in counts.items():
        usual[item] = max(count, usual.get(item, 0))
    return sum(usual.values()) < (1 - _OTHER_PAIRS) * counts.total()


def _exchange(value: object, turn: int) -> tuple[str, str]:
    """Return a conversation's prompts and its reply at a turn, or at its last; or plain text."""
    messages = nested_in(value.strip()) if isinstance(value, str) else value
    if not (isinstance(messages, list) and all(isinstance(m, dict) for m in messages)):
        return "", cell_text(value)
    said = [
        [cell_text(m.get("content")) for m in messages if m.get("role") == role][: turn or None]
        for role in ("user", "assistant")
    ]
    return "\n\n".join(said[0]), "".join(said[1][-1:])
