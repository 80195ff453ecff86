"""Everything that a project holds in memory. The modules beside this one change it."""

from collections import Counter

from msgspec import Struct

from streamer.core.alerts import AlertBook
from streamer.core.api.outputs import Alert, Output, WorkerStatus
from streamer.core.api.policy import Policy
from streamer.core.table import Cells, Votes
from streamer.core.tally import Tally
from streamer.core.timeline import CrowdTimeline, Shift
from streamer.core.view import View
from streamer.core.workers.skill import Skill
from streamer.core.workers.worker import Worker

CROWDED = 32  # a cell with more votes than this is not walked for every label


class Version(Struct, array_like=True):
    """A vote that another with a different id overtook. It returns if that one is retracted."""

    id: str
    label: str
    time: float | None


class GoldItem(Struct, array_like=True):
    """A cell's known answer."""

    label: str
    suspect: bool = False


class Register(Struct):
    """The stored facts that belong to no worker, vote or view. Dicts keep their order."""

    gold: dict[int, GoldItem] = {}  # by cell
    topics: dict[str, int] = {}
    retracted: dict[str, None] = {}  # label ids
    removed: dict[str, None] = {}  # items
    overtaken: dict[int, list[Version]] = {}  # by row, oldest first
    skipped: dict[str, dict[tuple[str, str], float]] = {}  # by worker, item and view: when
    unweighed: dict[int, int] = {}  # by crowded cell, changes since its consensus was found


class State:
    """A project's facts, its indexes, and the work that the present event still owes."""

    def __init__(
        self, name: str, policy: Policy, tally: Tally, alerts: list[Alert] | None = None
    ) -> None:
        self.name, self.tally = name, tally
        self.register = Register()
        self.votes, self.cells = Votes(), Cells()
        self.views: list[View] = []
        self.workers: list[Worker] = []
        self.skills: list[Skill] = []
        self.crowd = CrowdTimeline(policy)
        self.follow(policy)

        # Indexes, rebuilt after a restart.
        self.view_named: dict[str, View] = {}
        self.worker_named: dict[str, Worker] = {}
        self.rows_by_id: dict[str, tuple[int, ...]] = {}
        self.crowded: dict[int, dict[int, int]] = {}  # by cell and worker, the row
        self.servable: list[int] = []  # the cells of gold that may be served, in order
        self.stages: Counter[int] = Counter()
        self.statuses: Counter[WorkerStatus] = Counter()

        # Empty between events.
        self.out: list[Output] = []
        self.unsettled: dict[int, bool] = {}  # workers to look at, and whether to publish them
        self.shifts: dict[int, Shift] = {}  # by worker
        self.doubted: dict[int, None] = {}  # gold cells to check

        # Since changes were last taken.
        self.changed_workers: set[int] = set()
        self.changed_cells = bytearray()
        self.changed_gold = False
        self.offered_gold: dict[int, str | None] = {}  # by worker, in the changes last taken

        self.alerts = AlertBook(name, tally, self.out, alerts or [])

    def follow(self, policy: Policy) -> None:
        """Take a policy's settings. Views and past verdicts are not touched."""
        self.policy = policy
        self.crowd.configure(policy)
        self.attention = policy.bans.attention
        # The tests that can ban share the budget equally.
        self.proof = (2 if policy.bans.accuracy_floor else 1) / policy.bans.budget
        self.suspicion = self.proof**0.5

    def touch(self, worker: Worker, publish: bool = False) -> None:
        """Note that a worker has changed, and must be looked at before the event ends."""
        if not worker.name:  # erased, though their blank rows remain
            return
        worker.unsent = True
        self.changed_workers.add(worker.index)
        self.unsettled[worker.index] = publish or self.unsettled.get(worker.index, False)

    def view_of(self, cell: int) -> View:
        """Return the view that a cell is in."""
        return self.views[self.cells.view[cell]]

    def cell_of(self, item: str, view: str) -> int | None:
        """Return an item's cell in a view, if it has one."""
        found = self.view_named.get(view)
        return found.cells.get(item) if found else None
