"""Track ids that a platform reuses after a deletion, and labels that it marks as gold.

Label Studio on SQLite reuses those of tasks and annotations. Its events say when each was made, and
that tells a new use of an id from a late event about the old one.
"""

from msgspec import Struct

from streamer.core.api.events import PART_SEPARATOR

_SAME_WITHIN_S = 0.002  # an export may round a time to milliseconds


class IdGeneration(Struct, array_like=True, gc=False):
    """The uses of one id. Times are epoch seconds."""

    made: list[float] = []  # those that have not been deleted
    dead_until: float = -1.0  # whatever was made up to then has been
    deleted_at: float = -1.0

    def has(self, made: float) -> bool:
        """Say whether a use that is not deleted began then."""
        return any(abs(made - known) <= _SAME_WITHIN_S for known in self.made)

    def end(self, deleted_at: float) -> None:
        """Delete the uses up to a time.

        That time may be from another clock than theirs. So where a use is known, only its own
        time counts, and a clock that runs ahead cannot delete the next one.
        """
        known = [made + _SAME_WITHIN_S for made in self.made if made <= deleted_at]
        self.dead_until = max(self.dead_until, min(max(known, default=deleted_at), deleted_at))
        self.deleted_at, self.made = max(self.deleted_at, deleted_at), []


class GoldClaim(Struct, array_like=True, gc=False):
    """One label's word on what the gold is. None withdraws it."""

    label: str | None
    time: float


class GoldClaims(Struct):
    """All that labels have said of the gold of one item and view."""

    by_id: dict[str, GoldClaim] = {}
    gold: str | None = None  # what they have put in force

    def agreed(self) -> str | None:
        """Return the answer that every standing claim gives, if there is one."""
        labels = {claim.label for claim in self.by_id.values()} - {None}
        return labels.pop() if len(labels) == 1 else None


class Origins(Struct):
    """By the source's names. `steps.origins` is the only writer."""

    items: dict[str, IdGeneration] = {}
    ids: dict[str, IdGeneration] = {}
    parts: dict[str, dict[str, None]] = {}  # by whole item
    claims: dict[str, dict[str, GoldClaims]] = {}  # by item, then view
    claimed: dict[str, list[tuple[str, str]]] = {}  # by id: its items and views


def whole_of(item: str) -> str:
    """Return the item that an item is a part of, or else the item itself."""
    return item.partition(PART_SEPARATOR)[0]
