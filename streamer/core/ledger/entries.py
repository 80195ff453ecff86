"""The facts that are not numbers. They are stored by field name, so a new field needs a default."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct, field

from streamer.core.api.events import Item, Prior, Ruling
from streamer.core.api.fields import as_one_class
from streamer.core.api.outputs import Decision, Hold
from streamer.core.api.policy import WorkerKind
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


class Worker(Struct, omit_defaults=True):
    """Who a worker is, and what has been decided about them."""

    index: int
    name: str  # empty once erased
    kind: WorkerKind = "person"  # as their labels say; the policy may say otherwise
    group: str | None = None
    prior: Prior | None = None
    banned: bool = False
    by_person: bool = False  # the ban in force is a person's, so evidence cannot lift it
    banned_at: int | None = None
    held: Hold | None = None
    trusted: bool = False
    reason: str = ""
    message: str = ""  # what a person who banned them wants them told
    decisions: int = 0
    history: list[Decision] = []
    team: str | None = None  # as their latest label says


class Version(Struct, array_like=True):
    """A vote that another with a different id overtook. It returns if that one is retracted."""

    id: str
    label: str
    time: float | None


class GoldItem(Struct, array_like=True):
    """A cell's known answer."""

    label: str
    suspect: bool = False


class Ruled(Struct):
    """A cell's ruling."""

    ruling: Ruling
    before: str | None  # the crowd's answer when the cell was first ruled on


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


Catalogue = dict[str, Item]  # the items that have been announced, by name
