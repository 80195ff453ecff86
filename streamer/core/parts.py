"""The parts of one project. Each writes its own tables; the steps call on them in turn."""

from streamer.core.api.outputs import Output
from streamer.core.dispatch.consensus import ConsensusTable
from streamer.core.dispatch.gold_serving import GoldScheduler
from streamer.core.dispatch.plan import Unlabelled
from streamer.core.dispatch.text_learner import TextLearner
from streamer.core.evidence.ban_test import BanTest
from streamer.core.evidence.bans import Bans
from streamer.core.evidence.evidence import Evidence
from streamer.core.fit.agenda import Agenda
from streamer.core.fit.beliefs import Beliefs
from streamer.core.ledger.alerts import AlertBook
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import Row, Table
from streamer.core.monitors.status import Statuses
from streamer.core.monitors.watch import Monitors

_EMPTY_BYTES = 100_000


class Parts:
    """Wires the parts to each other, and lists their derived tables by what a row stands for."""

    def __init__(self, ledger: Ledger) -> None:
        self.out: list[Output] = []  # what the present events publish
        self.is_batch = False  # votes are only recorded: weighing, fits and the agenda wait
        self.ledger, self.agenda = ledger, Agenda()
        self.alerts = AlertBook(ledger, self.out)
        self.beliefs = beliefs = Beliefs(ledger, self.agenda)
        self.evidence = evidence = Evidence(ledger, beliefs)
        self.ban_test = BanTest(ledger, beliefs, evidence)
        self.bans = Bans(ledger, evidence, self.ban_test, self.alerts, self.agenda)
        self.monitors = monitors = Monitors()
        self.statuses = Statuses(ledger, beliefs, evidence)
        self.scheduler = GoldScheduler(ledger, evidence)
        self.consensus = ConsensusTable(ledger, beliefs, self.out)
        self.learner = TextLearner(ledger, self.consensus)
        self.unlabelled = Unlabelled(ledger)

        self.by_vote: list[Table] = [beliefs.judgements, evidence.bets, monitors.tokens]
        self.by_cell: list[Table] = [beliefs.truths, monitors.paces, self.consensus.results]
        self.by_worker: list[Table] = [beliefs.totals, beliefs.sources.by_worker, evidence.e_values]
        self.by_worker += [
            monitors.forecasts,
            monitors.drifts,
            monitors.pasts,
            monitors.speeds,
            monitors.curves,
        ]
        self.by_worker += [self.statuses.table, self.scheduler.waits]
        self.rows: list[Row] = [
            monitors.crowd_forecast,
            monitors.crowd,
            self.scheduler.account,
            self.consensus.counts,
        ]

    def reserve(self, more_votes: int = 0) -> None:
        """Make room in every table for the ledger's cells and workers, and for further votes."""
        ledger = self.ledger
        # Compiled code checks no bounds, so the first table of a group sets the size of the rest.
        if self.by_vote[0].reserve(ledger.tally.votes + more_votes):
            ledger.reserve(len(self.by_vote[0].rows))
            _match(*self.by_vote)
        if self.by_cell[0].reserve(len(ledger.items)):
            _match(*self.by_cell, self.consensus.marks)
        if self.by_worker[0].reserve(len(ledger.workers)):
            members = (view.members for view in self.beliefs.views)
            _match(*self.by_worker, *members, self.agenda.notes, self.beliefs.ballots)

    def nbytes(self) -> int:
        """Return roughly how much memory the project takes."""
        ledger = self.ledger
        tables = (*self.by_vote, *self.by_cell, *self.by_worker, ledger.votes, ledger.cells)
        objects = (
            len(ledger.items)
            + len(ledger.rows_by_id)
            + 3 * (len(ledger.raw_labels) + len(ledger.catalogue))
        )
        return (
            _EMPTY_BYTES
            + self.learner.nbytes()
            + sum(table.rows.nbytes for table in tables)
            + 150 * objects
            + 3_000 * len(self.beliefs.skills)
        )


def _match(first: Table, *others: Table) -> None:
    for table in others:
        table.reserve(len(first.rows))
