"""Turn what a project has just applied into changes to its queues."""

from collections.abc import Iterable, Sequence
from itertools import chain, repeat

from streamer.core.api.events import (
    PART_SEPARATOR,
    DeleteProject,
    Erase,
    Event,
    Gold,
    Guideline,
    Item,
    Label,
    Reject,
    Retract,
    Ruling,
)
from streamer.core.api.outputs import (
    Consensus,
    ItemRemoved,
    ItemStatus,
    Output,
    Summary,
    WorkerErased,
)
from streamer.core.api.policy import Policy
from streamer.core.checks.withheld_gold import withheld_gold
from streamer.core.project import Project
from streamer.routing.queues import Entry, Lane, Response, TaskWrite
from streamer.routing.sampling import sample_entry

_SPLIT_UNDER = 0.75  # the confidence of an item whose labels disagree
_REWEIGH_GROWTH = 1.05  # of the labels, after which systems are weighed again


class QueueUpdater:
    """Follows one project. Until that has an `item` event, a batch costs next to nothing."""

    def __init__(self, engine: Project, *, written: bool = True) -> None:
        """`written` says that the queues already reflect the engine as it is now."""
        self._engine, self._policy = engine, engine.policy
        self._written = written and self._has_items()
        self._read_project()

    def _read_project(self) -> None:
        """Take from the engine all that is kept between batches."""
        engine = self._engine
        self._parts: dict[str, set[str]] = {}  # which are deleted with their item, unannounced
        for about in engine.items():
            self._note_part(about.item)
        self._systems = {engine.system_of(about.item) for about in engine.items()} - {""}
        self._weighed_at = (0, -1, 0)  # systems, refits and labels
        self._rejected = {each.item for each in engine.rejections()}
        self._withheld: set[str] = set()
        self._read_answers()
        self._read_withheld()

    def write(
        self,
        events: Sequence[Event],
        outputs: Sequence[Output],
        summary: Summary,
        refused: Iterable[Event] = (),
    ) -> TaskWrite | None:
        """Return what the events since the last call change, given the outputs that they had.

        A label among the `refused` events ends its reservation, as a skip does. The store removes
        erased workers and a deleted project before it takes this write.
        """
        engine, before, self._policy = self._engine, self._policy, summary.policy
        if any(type(event) is DeleteProject for event in events):
            self._written, events, refused = False, (), ()
        if not (self._written or self._has_items()):
            return None
        write = TaskWrite(left=summary.tasks_left)
        self._add_responses(write, events, refused, outputs, before)
        registered, touched = self._follow(events, before) if self._written else self._start(write)
        touched |= {o.item for o in outputs if type(o) is Consensus or type(o) is ItemRemoved}
        relabels, is_news = self._policy.routing.relabel, Guideline in map(type, events)
        if relabels != before.routing.relabel or (relabels and (is_news or not self._written)):
            touched |= self._reopen_outdated(write)
        self._written = True
        for item in sorted(touched | registered):
            about = engine.about(item)
            if item in registered:
                write.registered.append(about or Item(item))
            if entry := self._entry(item, about, summary):
                write.queued.append(entry)
            else:
                write.finished.append(item)
        write.weights = self._new_weights(summary)
        return write

    def _start(self, write: TaskWrite) -> tuple[set[str], set[str]]:
        """Write who has had what. Return all items: those announced, and those that are gold."""
        engine = self._engine
        self._read_project()
        write.responses += (Response(vote.item, vote.worker, True) for vote in engine.votes())
        write.responses += (Response(item, worker, False) for item, worker in engine.skips())
        return {about.item for about in engine.items()}, {gold.item for gold in engine.gold()}

    def _follow(self, events: Sequence[Event], before: Policy) -> tuple[set[str], set[str]]:
        """Return the items whose announcements the events change, and those that may move."""
        registered: set[str] = set()
        touched: set[str] = set()
        for event in events:
            if item := getattr(event, "item", None):
                (registered if type(event) in (Item, Retract) else touched).add(item)
                if type(event) is Item:
                    self._note_part(item)
                elif type(event) is Reject:
                    self._rejected.add(item)
                elif type(event) is Retract:
                    registered.update(self._parts.get(item, ()))
        kinds = set(map(type, events))
        if has_answers := before != self._policy or bool(kinds & {Gold, Ruling, Retract}):
            self._read_answers()
        if has_answers or Item in kinds:
            touched |= self._read_withheld()
        if _views_of(before) != _views_of(self._policy):
            touched.update(about.item for about in self._engine.items() if not about.views)
        return registered, touched

    def _add_responses(
        self,
        write: TaskWrite,
        events: Sequence[Event],
        refused: Iterable[Event],
        outputs: Sequence[Output],
        before: Policy,
    ) -> None:
        """Record who has dealt with which item, under their final names and no erased one."""
        merged, responses = self._policy.merge.workers, write.responses
        for event, accepted in chain(zip(refused, repeat(False)), zip(events, repeat(True))):
            if type(event) is Label:
                worker = merged.get(event.worker, event.worker)
                responses.append(Response(event.item, worker, accepted and event.label is not None))
                if worker != event.worker:  # it was counted as sent under that name
                    write.forgotten.append((event.item, event.worker))
            elif type(event) is Erase and accepted:
                gone = {output.worker for output in outputs if type(output) is WorkerErased}
                gone &= {event.worker, *before.merge.workers, *before.merge.workers.values()}
                responses[:] = [each for each in responses if each.worker not in gone]
        if merged != before.merge.workers:
            for name in sorted({new for _, new in merged.items() - before.merge.workers.items()}):
                responses += (Response(v.item, name, True) for v in self._engine.votes(worker=name))

    def _reopen_outdated(self, write: TaskWrite) -> set[str]:
        """Return the items to relabel, and free them for their workers if the policy says so."""
        engine = self._engine
        items = {row.item for row in engine.relabel() if row.basis == "labels"}
        if self._policy.routing.relabel and engine.guidelines():
            rejected = {(each.item, each.worker) for each in engine.rejections()}
            outdated = {
                (vote.item, vote.worker)
                for vote in engine.votes()
                if vote.item in items or not (vote.counted or engine.is_banned(vote.worker))
            }
            write.forgotten += sorted(outdated - rejected)
        return items

    def _new_weights(self, summary: Summary) -> dict[str, float] | None:
        """Return the systems' weights, if they may have moved. One that has none gets the most."""
        systems, refits, labels = self._weighed_at
        is_same = (systems, refits) == (len(self._systems), summary.refits)
        if not self._systems or (is_same and summary.labels <= _REWEIGH_GROWTH * labels):
            return None
        self._weighed_at = len(self._systems), summary.refits, summary.labels
        weights = self._engine.system_weights()
        return dict.fromkeys(sorted(self._systems), max(weights.values(), default=1.0)) | weights

    def _note_part(self, item: str) -> None:
        if PART_SEPARATOR in item:
            self._parts.setdefault(item.partition(PART_SEPARATOR)[0], set()).add(item)

    def _has_items(self) -> bool:
        return next(iter(self._engine.items()), None) is not None

    def _read_answers(self) -> None:
        """Find the items and views that have gold or a ruling, and the gold in force."""
        ruled = {(ruling.item, ruling.view): ruling.label for ruling in self._engine.rulings()}
        gold = [g for g in self._engine.gold() if not self._policy.teaches_overall(g.view)]
        self._answered = {*ruled, *((g.item, g.view) for g in gold)}
        # A ruling that differs puts gold out of force.
        self._gold = {g.item for g in gold if ruled.get((g.item, g.view), g.label) == g.label}

    def _read_withheld(self) -> set[str]:
        """Find the gold that is withheld now, and return the items for which that has changed."""
        engine, before = self._engine, self._withheld
        gold = {item: engine.about(item) for item in self._gold}
        self._withheld = set(withheld_gold(gold, engine.items()))
        return before ^ self._withheld

    def _entry(self, item: str, about: Item | None, summary: Summary) -> Entry | None:
        """Return where an item waits, or None if it is not to be handed out."""
        if about and (entry := self._work_entry(about, summary)):
            return entry
        is_test = item in self._gold and item not in self._withheld
        return Entry(item, Lane.GOLD, 0.0, 0) if is_test else None

    def _work_entry(self, about: Item, summary: Summary) -> Entry | None:
        item, policy = about.item, summary.policy
        named = about.views or _views_of(policy)
        views = [v for v in named or summary.views or [""] if not policy.teaches_overall(v)]
        asked = [view for view in views if (item, view) not in self._answered]
        rows = [row for view in asked if (row := self._engine.item(item, view))]
        system = "" if about.priority else self._engine.system_of(item)
        # However sure a judge is, or people's sample would depend on what it said.
        if system and asked and all(row.models_only for row in rows) and (rows or asked == views):
            self._systems.add(system)
            return sample_entry(item, system)
        # Where nothing names an item's views, they are those that it gets answers in.
        if len(rows) < len(asked) and (named or (not rows and asked == views)):
            return Entry(item, Lane.FRESH, about.priority, 0)
        if policy.routing.relabel and any(row.view in asked for row in self._engine.relabel(item)):
            return Entry(item, Lane.SPLIT, about.priority, 0)
        if rows := [row for row in rows if row.status is ItemStatus.OPEN]:
            lane = Lane.SPLIT if item in self._rejected else _lane_of(rows)
            return Entry(item, lane, about.priority, min(row.labels for row in rows))
        return None


def _views_of(policy: Policy) -> list[str]:
    return [view for view in policy.views if not policy.teaches_overall(view)]


def _lane_of(rows: list[Consensus]) -> Lane:
    if any(row.models_only for row in rows):
        return Lane.MODELS
    is_split = any(row.labels > 1 and row.confidence < _SPLIT_UNDER for row in rows)
    return Lane.SPLIT if is_split else Lane.LEANING
