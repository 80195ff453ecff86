"""A comparison as tables spell it: two members, and the winner by name or by side."""

from streamer.core.api.fields import BadEvent, shown
from streamer.formats.cells import Values
from streamer.formats.columns import Columns, key_of
from streamer.formats.reading import BadFile, Options

PAIR_HINT = "if each label chooses between its left and right, add --scale pair"
_TIES = {"tie", "draw", "equal", "same", "tiebothbad"}


def find_sides(columns: Columns, options: Options, values: Values) -> tuple[int, int] | None:
    """Give the two members their columns, if the labels are pairs."""
    policy = values.policy
    scales = {policy.scale_of(view) for view in ("", *policy.views)}
    may_be = options.is_for_service and not options.has_scale and columns.has("left", "right")
    if not ("pair" in scales or may_be or options.left or options.right):
        return None
    if "pair" not in scales and (options.has_scale or not options.is_for_service):
        raise BadFile("--left and --right name the members of a pair; add --scale pair")
    sides = columns.assign(options, ("left", "right"), ())
    return sides["left"], sides["right"]


def pair_name(left: str, right: str) -> str:
    """Name an item after its members, whichever was shown first."""
    return " vs ".join(sorted((left, right))) if left and right else ""


def winner_of(answer: str | None, left: str, right: str, headings: list[str]) -> str | None:
    """Return the member that an answer names, or "tie". `headings` are the two columns' names."""
    if answer is None or (answer := answer.strip()) in (left, right):
        return answer
    key = key_of(answer)
    if key in _TIES:
        return "tie"
    if key in ("left", "a", key_of(headings[0])):
        return left
    if key in ("right", "b", key_of(headings[1])):
        return right
    raise BadEvent(
        f"the winner must be {shown(left)}, {shown(right)}, left, right or tie, not {shown(answer)}"
    )
