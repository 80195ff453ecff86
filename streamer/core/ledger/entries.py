"""The facts that are not numbers. They are stored by field name, so a new field needs a default."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from streamer.arrays import Ints
from streamer.core.api.events import Guideline, Item, Prior, Reject, Ruling
from streamer.core.api.fields import as_one_class
from streamer.core.api.outputs import Alert, Decision, Qualification
from streamer.core.api.policy import WorkerKind
from streamer.core.ledger.ban_state import BANS, BanState, WorkerState
from streamer.core.ledger.origins import Origins

Pair = tuple[str, str]  # left, right


class RawLabel(NamedTuple):
    """A label as it was given."""

    text: str
    pair: Pair | None = None  # as it was shown
    strength: int | None = None
    swapped: tuple[str, int | None] | None = (
        None  # the worker's text and strength in the other order
    )

    def merged(self, names: Mapping[str, str]) -> "RawLabel":
        """Return the label under the name that `names` gives its class."""
        name = names and (names.get(self.text) or names.get(as_one_class(self.text)))
        return self._replace(text=name) if name else self

    def named(self) -> "RawLabel":
        """Return the label with a pair's winner by name, where it says `left` or `right`."""
        side = self.pair and self.text not in self.pair and self.text.strip().lower()
        if self.pair and side in ("left", "right"):
            return self._replace(text=self.pair[side == "right"])
        return self


class EarlierState(Struct):
    """A worker as they were before a person's latest decision."""

    decisions: int  # the worker's count once it was made
    ban: BanState
    qualification: Qualification | None
    tested_from: int
    alerts: list[Alert]
    wealth: float
    excused: list[int]  # the rows that it set aside
    factors: list[float]  # and what they had added to the evidence


class Worker(Struct, omit_defaults=True):
    """Who a worker is, and what has been decided about them."""

    index: int
    name: str  # empty once erased
    kind: WorkerKind = "person"  # as their labels say; the policy may say otherwise
    group: str | None = None
    prior: Prior | None = None
    ban: BanState = field(default_factory=BanState)
    decisions: int = 0
    history: list[Decision] = []
    team: str | None = None  # as their latest label says
    qualification: Qualification | None = None  # None until it is decided
    tested_from: int = 0  # the row from which their gold counts towards it
    undo: EarlierState | None = None

    @property
    def banned(self) -> bool:
        """Say whether a ban is in force, whoever made it."""
        return self.ban.state in BANS

    @property
    def trusted(self) -> bool:
        """Say whether a person has exempted them from the ban test."""
        return self.ban.state is WorkerState.TRUSTED


class Version(Struct, array_like=True):
    """A vote that another with a different id overtook. It returns if that one is retracted."""

    id: str
    label: str
    time: float | None


class GoldItem(Struct, array_like=True):
    """A cell's known answer."""

    label: str
    suspect: bool = False
    by: str = ""
    doubted: Alert | None = None  # ended by an expert's word, and raised again if that is undone
    doubted_label: str | None = None
    guideline: int = 0  # as for a vote
    outdated: bool = False


class Ruled(Struct):
    """A cell's ruling."""

    ruling: Ruling
    before: str | None  # the crowd's answer when the cell was first ruled on
    was_open: bool = False  # then
    new_class: bool = False  # no label had it
    guideline: int = 0  # as for a vote
    outdated: bool = False


class RejectedVote(Struct):
    """A reviewer's word against one vote. It is kept when the worker answers again."""

    reject: Reject
    label: str  # that was rejected
    was_delivered: bool  # it was the item's answer
    was_open: bool
    after: int  # the item is open until it has a vote from this row on


class Register(Struct):
    """Whatever is known of single cells and votes. Dicts keep their order."""

    gold: dict[int, GoldItem] = {}  # by cell
    rulings: dict[int, Ruled] = {}
    topics: dict[str, int] = {}
    retracted: dict[str, None] = {}  # label ids
    removed: dict[str, None] = {}  # items
    overtaken: dict[int, list[Version]] = {}  # by row, oldest first
    skipped: dict[str, dict[tuple[str, str], float]] = {}  # by worker, item and view: when
    skip_ids: dict[str, dict[tuple[str, str, str], float]] = {}  # the same, and by the skip's id
    recent_bans: list[int] = []  # how many votes had arrived at each automatic ban
    origins: Origins = field(default_factory=Origins)
    rejections: dict[int, list[RejectedVote]] = {}  # by row, oldest first
    removed_rulings: dict[str, list[Ruling]] = {}  # by item that has been deleted
    guidelines: list[Guideline] = []  # the changes, in order
    versions: dict[str, int] = {}  # the number of each version that an event or a label has named

    def renumber_rows(self, kept: Ints) -> None:
        """Follow a rebuild that keeps only these rows."""
        new = kept.searchsorted
        self.overtaken = {int(new(row)): each for row, each in self.overtaken.items()}
        self.recent_bans = new(self.recent_bans).tolist()
        self.rejections = {
            int(new(row)): [replace(each, after=int(new(each.after))) for each in rejections]
            for row, rejections in self.rejections.items()
        }


Catalogue = dict[str, Item]  # the items that have been announced, by name
