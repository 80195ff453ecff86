"""The engine for one project. It has no I/O, no clock and no randomness."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from streamer.arrays import Floats
from streamer.core import snapshot
from streamer.core.api.blocs import Bloc, ModelReport
from streamer.core.api.columns import Block, Coded
from streamer.core.api.evaluation import Preference, Rank
from streamer.core.api.events import (
    DEFAULT_PROJECT,
    BaseEvent,
    DeclareView,
    DeleteProject,
    Dropped,
    Erase,
    Event,
    Gold,
    Guideline,
    Item,
    Label,
    Override,
    Prior,
    Refresh,
    Reject,
    Retract,
    Ruling,
    SetPolicy,
    UpdatePolicy,
    parse_event,
)
from streamer.core.api.fields import BadEvent, name_of, shown
from streamer.core.api.limits import MAX_ITEM_CHARS, MAX_NAME_CHARS
from streamer.core.api.outputs import (
    Alert,
    Changes,
    Consensus,
    Grade,
    ItemDetail,
    Output,
    Relabel,
    Summary,
    Vote,
    WorkerRecord,
)
from streamer.core.api.policy import Policy, parse_policy
from streamer.core.api.review import Audit, Doubt, ReviewItem
from streamer.core.api.teams import Feedback, TeamReport, WorkReport
from streamer.core.checks import feedback, periods, work
from streamer.core.dispatch.audit import audits_of, sample_of
from streamer.core.dispatch.review import queue_of
from streamer.core.dispatch.stopping import EMPTY, OPEN, STATUS_MASK
from streamer.core.evaluation import leaderboard, preferences
from streamer.core.evaluation.judges import model_reports
from streamer.core.ledger.ledger import Ledger
from streamer.core.monitors.blocs import blocs_of
from streamer.core.parts import Parts
from streamer.core.reports import changes, overall, relabel, soft_labels, votes
from streamer.core.reports.summary import summary_of
from streamer.core.reports.workers import record_of
from streamer.core.snapshot import rebuild as rebuilding
from streamer.core.snapshot.pages import Pages
from streamer.core.steps import (
    announcing,
    columns,
    decisions,
    known_answers,
    origins,
    policy_change,
    rejecting,
    removal,
    roster,
)
from streamer.core.steps.settling import refresh, settle

Name = str | int
AnyEvent = Event | Mapping[str, Any]

_AT_ONCE = 8_192  # cells


class Applied(NamedTuple):
    """What a batch of events did."""

    outputs: list[Output]
    refused: list[tuple[int, BadEvent]]  # each bad event's place, and its fault
    changed: int  # how many events changed the project


class Project:
    """Feed it events with `apply` or `apply_many`; the other methods only read.

    The same events in the same order give the same outputs, wherever batches and snapshots fall.

    >>> project = Project()
    >>> for worker in ("w1", "w2", "w3"):
    ...     outputs = project.apply({"item": "img-17", "worker": worker, "label": "cat"})
    >>> project.item("img-17").label
    'cat'
    """

    def __init__(
        self,
        name: str = DEFAULT_PROJECT,
        policy: Policy | Mapping[str, Any] | None = None,
        *,
        events: int = 0,
    ) -> None:
        checked = Policy() if policy is None else parse_policy(policy)
        policy_change.check_method(checked)
        self._parts = _new(name_of("project", name, MAX_NAME_CHARS), checked, events)
        self.rebuilt = False  # `restore` has derived its beliefs afresh from the facts

    def apply(self, event: AnyEvent) -> list[Output]:
        """Apply one event and return what it publishes. BadEvent leaves no trace."""
        self._begin(alerts_only=False)
        self._take(event)
        return self._published()

    def apply_many(self, events: Iterable[AnyEvent], *, alerts_only: bool = False) -> Applied:
        """Apply events as `apply` would in turn, but faster. A bad one does not stop the rest.

        With `alerts_only`, no Consensus or WorkerRecord is built.
        """
        self._begin(alerts_only)
        refused, changed = self._take_all(events if isinstance(events, Sequence) else list(events))
        return Applied(self._published(), refused, changed)

    def _take_all(self, events: Sequence[AnyEvent]) -> tuple[list[tuple[int, BadEvent]], int]:
        refused, changed, place = [], 0, 0
        while place < len(events):
            stop, taken = columns.take_labels(self._parts, events, place)
            if stop == place:
                before = self.events
                try:
                    self._take(events[place])
                except BadEvent as error:
                    refused.append((place, error))
                stop, taken = place + 1, self.events > before
            place, changed = stop, changed + taken
        return refused, changed

    def _take(self, event: AnyEvent) -> None:
        parts, ledger = self._parts, self._parts.ledger
        if not isinstance(event, BaseEvent | Mapping):
            raise BadEvent(f"an event must be an object with fields, not {shown(event)}")
        match event if isinstance(event, BaseEvent) else parse_event(event):
            case Label() as label:
                origins.take_label(parts, label)
            case Gold() as gold:
                origins.set_gold(parts, gold)
            case Ruling() as ruling:
                if view := known_answers.set_ruling(parts, ruling):
                    policy_change.drop_unused_classes(parts, view)
            case Reject() as rejection:
                rejecting.reject(parts, rejection)
            case Guideline() as change:
                announcing.change_guideline(parts, change)
            case Item() as item:
                origins.announce(parts, item)
            case Prior() as prior:
                roster.set_prior(parts, ledger.final_name(prior.worker), prior)
            case Retract() as retraction:
                origins.retract(parts, retraction)
            case SetPolicy(policy=policy):
                policy_change.set_policy(parts, policy)
            case UpdatePolicy() as update:
                policy_change.set_policy(parts, update.applied_to(ledger.policy))
            case DeclareView() as declaration:
                policy_change.declare_view(parts, declaration)
            case Override() as order:
                decisions.decide(parts, order)
            case Refresh():
                ledger.tally.events += 1
                refresh(parts)
            case Erase(worker=name):
                removal.erase(parts, name)
            case DeleteProject():
                self._delete()
            case Dropped(reason=reason):
                raise BadEvent(reason)
        settle(self._parts)

    def _delete(self) -> None:
        old = self._parts
        removal.announce_deletion(old)
        # The count of events goes on, so that no alert id is ever used twice.
        self._parts = new = _new(self.name, Policy(), self.events + 1)
        new.alerts.muted, new.consensus.quiet = old.alerts.muted, old.consensus.quiet
        new.out += old.out

    def _begin(self, alerts_only: bool) -> None:
        self._parts.consensus.quiet = alerts_only
        if self._parts.alerts.muted:
            rebuilding.resume(self._parts)

    def _published(self) -> list[Output]:
        outputs = self._parts.out.copy()
        self._parts.out.clear()
        return outputs

    @classmethod
    def restore(
        cls,
        pages: Mapping[str, bytes],
        tail: Iterable[AnyEvent] = (),
        *,
        name: str = DEFAULT_PROJECT,
        rebuild: bool = False,
    ) -> Self:
        """Return the project that `snapshot` gave these pages for, after the events of `tail`.

        Pages from another model, or any with `rebuild`, are refitted from their facts. Then
        `take_changes` gives every record, and the next `apply` also publishes what has changed.
        """
        project = cls(name)
        if pages:
            project._parts = snapshot.load(pages, rebuild)
        elif rebuild:
            rebuilding.mute(project._parts)
        project.rebuilt, project._parts.consensus.quiet = project._parts.alerts.muted, True
        if tail := list(tail):
            project._take_all(tail)
            project._parts.out.clear()
        if project.rebuilt:
            rebuilding.finish(project._parts)
        elif tail:
            project.take_changes()  # whoever stored the tail has them
        return project

    def adopt(self, workers: Iterable[WorkerRecord], alerts: Iterable[Alert]) -> None:
        """Straight after a rebuild, take a store's bans, histories and open alerts as the facts."""
        if self._parts.alerts.muted:
            rebuilding.adopt(self._parts, workers, alerts)

    def snapshot(self) -> dict[str, bytes]:
        """Return the whole state as named pages."""
        return {name: bytes(page) for name, page in self.pages()}

    def pages(self) -> Pages:
        """Yield the pages of `snapshot` one at a time. No event may come before the last."""
        self._begin(alerts_only=False)
        return snapshot.dump(self._parts)

    def take_changes(self, *, postpone: bool = False) -> Changes:
        """Return the records that have changed since the last call, for a store to keep.

        With `postpone`, a known worker who is offered the same gold as before is only named, and so
        is any new worker past the first thousand.
        """
        return changes.take_changes(self._parts, postpone)

    def take_changed_consensus(self) -> list[Consensus]:
        """Return that part of `take_changes` alone. The workers wait for its next call."""
        return self._parts.consensus.take_changed()

    @property
    def name(self) -> str:
        """The name that outputs carry. An event's own `project` is not looked at."""
        return self._parts.ledger.name

    @property
    def policy(self) -> Policy:
        """The policy in force."""
        return self._parts.ledger.policy

    @property
    def events(self) -> int:
        """How many events have changed the project. Repeats and bad events do not count."""
        return self._parts.ledger.tally.events

    @property
    def labels(self) -> int:
        """How many votes it holds, withdrawn ones too."""
        return self._parts.ledger.tally.labels

    @property
    def refits(self) -> int:
        """How many times a view's model has been fitted afresh."""
        return self._parts.beliefs.refits

    @property
    def nbytes(self) -> int:
        """Roughly how much memory it takes."""
        return self._parts.nbytes()

    def worker(self, name: Name) -> WorkerRecord | None:
        """Return a worker's record, or None if they are not known."""
        worker = self._parts.ledger.worker_named.get(self._worker(name))
        return record_of(self._parts, worker) if worker else None

    def workers(self) -> Iterator[WorkerRecord]:
        """Yield every worker's record, in order of first sight."""
        return (record_of(self._parts, each) for each in self._parts.ledger.worker_named.values())

    def worker_names(self) -> list[str]:
        """Return the workers' names, in order of first sight."""
        return list(self._parts.ledger.worker_named)

    def is_banned(self, worker: Name) -> bool:
        """Say whether a worker is banned now."""
        found = self._parts.ledger.worker_named.get(self._worker(worker))
        return found is not None and found.banned

    def gold_for(self, worker: Name) -> str | None:
        """Return the gold item that a worker should get next, or None if none is due."""
        return self._parts.scheduler.due_for(self._worker(worker))

    def item(self, item: Name, view: str = "") -> Consensus | None:
        """Return an item's consensus, or None if it has no labels."""
        cell = self._parts.ledger.cell_of(_text(item), view)
        return None if cell is None else next(iter(self._parts.consensus.records([cell])), None)

    def consensus(self) -> Iterator[Consensus]:
        """Yield the consensus of every item and view that has a label, in order of first sight."""
        cells = len(self._parts.ledger.items)
        for start in range(0, cells, _AT_ONCE):
            yield from self._parts.consensus.records(np.arange(start, min(start + _AT_ONCE, cells)))

    def needs_labels(self, item: Name, view: str = "") -> bool:
        """Say whether a label on this item is worth buying. One on gold tests the worker, so is."""
        parts, cell = self._parts, self._parts.ledger.cell_of(_text(item), view)
        if cell is None or (
            cell in parts.ledger.register.gold and cell in parts.beliefs.view_of(cell).gold
        ):
            return True
        return parts.consensus.results.stage[cell] & STATUS_MASK in (EMPTY, OPEN)

    def detail(self, item: Name, view: str = "") -> ItemDetail | None:
        """Return an item's votes and chances, and why it has its status; None if it is unknown."""
        return votes.detail_of(self._parts, _text(item), view)

    def votes(
        self, item: Name | None = None, view: str | None = None, worker: Name | None = None
    ) -> Iterator[Vote]:
        """Yield the votes of an item, a view or a worker, or all, item by item."""
        names = (
            None if item is None else _text(item),
            view,
            None if worker is None else self._worker(worker),
        )
        return votes.votes_of(self._parts, votes.rows_for(self._parts, *names))

    def vote_columns(
        self, since: float | None = None, until: float | None = None, team: str | None = None
    ) -> Iterator[Block]:
        """Yield the votes of a period or a team, or all: a column for each of Vote's fields."""
        parts, rows = self._parts, votes.rows_for(self._parts, None, None, None)
        return votes.vote_columns(parts, periods.select(parts.ledger, rows, since, until, team))

    def soft_labels(self, view: str = "") -> tuple[Coded, Coded, Floats, Floats]:
        """Return a view's soft labels as columns: item, answer, chance, and share or NaN."""
        return soft_labels.soft_labels(
            self._parts, self._parts.beliefs.views[self._parts.ledger.view_named[view]]
        )

    def chances(self, item: Name, view: str = "") -> dict[str, float]:
        """Return the chance of each class, tag or object: the item's soft label."""
        return soft_labels.chances_of(self._parts, self._parts.ledger.cell_of(_text(item), view))

    def shares(self, item: Name, view: str = "") -> dict[str, float]:
        """Return the chance that one more person gives each answer."""
        cell = self._parts.ledger.cell_of(_text(item), view)
        return soft_labels.soft_label_of(self._parts, cell)[1]

    def pair_of(self, item: Name, view: str = "") -> tuple[str, str] | None:
        """Return what an item compares, in the order of its announcement or its first label."""
        ledger = self._parts.ledger
        return ledger.first_pair_of(_text(item), ledger.cell_of(_text(item), view))

    def about(self, item: Name) -> Item | None:
        """Return an item's announcement, if it has had one."""
        return self._parts.ledger.catalogue.get(_text(item))

    def items(self) -> Iterator[Item]:
        """Yield the items that have been announced, in order."""
        return iter(self._parts.ledger.catalogue.values())

    def gold(self) -> Iterator[Gold]:
        """Yield the gold answers, suspect ones too."""
        for cell, gold in self._parts.ledger.register.gold.items():
            item, view = self._parts.ledger.place_of(cell)
            yield Gold(item, gold.label, view, project=self.name)

    def rulings(self) -> Iterator[Ruling]:
        """Yield the rulings that stand."""
        return (each.ruling for each in self._parts.ledger.register.rulings.values())

    def review(self, limit: int | None = None, only: Doubt | None = None) -> list[ReviewItem]:
        """Return the items without a ruling or trusted gold, in the order to put to an expert."""
        return queue_of(
            self._parts.ledger,
            self._parts.beliefs,
            self._parts.consensus,
            self._parts.learner,
            limit,
            only,
        )

    def audit_sample(self, size: int, view: str | None = None) -> list[ReviewItem]:
        """Return the next finished items of a random sample, up to `size` in each view."""
        return sample_of(self._parts.ledger, self._parts.consensus, size, view)

    def audit(self, held: Callable[[str, str], bool] | None = None) -> list[Audit]:
        """Return the delivered labels' accuracy, in each view that has had a random check.

        `held` says of an item and view that an expert has it open, so it is not passed over.
        """
        return audits_of(self._parts.ledger, self._parts.beliefs, self._parts.consensus, held)

    def rejections(self) -> Iterator[Reject]:
        """Yield the rejections, also of labels that their workers have since changed."""
        by_row = self._parts.ledger.register.rejections.values()
        return (each.reject for rejections in by_row for each in rejections)

    def guidelines(self) -> list[Guideline]:
        """Return the changes of the guidelines, in order."""
        return list(self._parts.ledger.register.guidelines)

    def relabel(self, item: Name | None = None) -> list[Relabel]:
        """Return the items whose answer is from before a change that concerns them."""
        return relabel.outdated_items(self._parts, None if item is None else _text(item))

    def skips(self) -> Iterator[tuple[str, str]]:
        """Yield each item that was skipped, with the worker."""
        skipped = self._parts.ledger.register.skipped
        return ((item, worker) for worker, places in skipped.items() for item, _ in places)

    def system_of(self, item: Name) -> str:
        """Return the system that produced an item; empty if none is named."""
        return self._parts.ledger.systems.get(_text(item), "")

    def ranking(self, view: str | None = None) -> list[Rank]:
        """Return the systems, or the members of pairs, best first, in one view or in each."""
        return leaderboard.ranking_of(self._parts, view)

    def system_weights(self) -> dict[str, float]:
        """Return how to share people's next labels among the systems: more to the close ones."""
        return leaderboard.system_weights(self._parts)

    def preferences(self) -> Iterator[Preference]:
        """Yield each item's preferred answer beside a rejected one."""
        return preferences.preferences_of(self._parts)

    def blocs(self) -> list[Bloc]:
        """Return the groups of workers who count as one source, found ones first."""
        return blocs_of(self._parts.ledger, self._parts.beliefs)

    def models(self) -> list[ModelReport]:
        """Return how each model compares with people, in each view that it has labelled."""
        return model_reports(self._parts)

    def work(
        self, since: float | None = None, until: float | None = None, team: str | None = None
    ) -> WorkReport:
        """Return teams' and workers' figures from `since` up to `until`, in epoch seconds."""
        return work.work_report(self._parts, since, until, team)

    def team_report(
        self, team: str, since: float | None = None, until: float | None = None
    ) -> TeamReport | None:
        """Return a report for a team's manager, by default of the last week; None for no team."""
        return feedback.team_report(self._parts, team, since, until)

    def feedback(
        self, worker: Name, since: float | None = None, until: float | None = None
    ) -> Feedback | None:
        """Return a worker's mistakes, with no gold among them; None if they are not known."""
        return feedback.feedback_for(self._parts, self._worker(worker), since, until)

    def alerts(self) -> list[Alert]:
        """Return the alerts that are open, oldest first."""
        return list(self._parts.alerts.open.values())

    def summary(self) -> Summary:
        """Return the project at a glance."""
        return summary_of(self._parts)

    def overall(self) -> list[Grade]:
        """Return each item's overall grade, if two or more views are ordinal or numeric."""
        summary = self.summary()
        return overall.grades_of(summary, self.consensus()) if overall.graded_views(summary) else []

    def _worker(self, name: Name) -> str:
        return self._parts.ledger.final_name(_text(name))


def _new(name: str, policy: Policy, events: int) -> Parts:
    ledger = Ledger(name, policy)
    ledger.tally.events = events
    return Parts(ledger)


def _text(name: Name) -> str:
    return name if type(name) is str else name_of("a name", name, MAX_ITEM_CHARS)
