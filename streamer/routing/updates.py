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
        self._parts: dict[str, set[str]] = {}  # which are deleted with their item, unannounced
        for about in engine.items():
            self._note_part(about.item)
        self._systems = {engine.system_of(about.item) for about in engine.items()} - {""}
        self._rejected = {each.item for each in engine.rejections()}
        self._weighed_at = (0, -1, 0)  # systems, refits and labels
        self._answered: set[tuple[str, str]] = set()  # item and view, by gold or a ruling
        self._gold: set[str] = set()  # items with gold in force
        self._withheld: set[str] = set()
        if self._written:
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
        kinds, engine = set(map(type, events)), self._engine
        before, self._policy = self._policy, summary.policy
        if DeleteProject in kinds:
            self._written, self._systems, events, refused = False, set(), (), ()
            self._weighed_at = (0, -1, 0)
        if not (self._written or self._has_items()):
            return None
        write = TaskWrite(left=summary.tasks_left)
        self._add_responses(write, events, refused, outputs, before)
        touched = {o.item for o in outputs if type(o) is Consensus or type(o) is ItemRemoved}
        registered: set[str] = set()
        for event in events:
            if item := getattr(event, "item", None):
                (registered if type(event) in (Item, Retract) else touched).add(item)
                if type(event) is Item:
                    self._note_part(item)
                elif type(event) is Reject:
                    self._rejected.add(item)
                elif type(event) is Retract:
                    registered.update(self._parts.get(item, ()))
        is_new_policy = not self._written or before != summary.policy
        if is_new_policy or kinds & {Gold, Ruling, Retract}:
            self._read_answers()
        if is_new_policy or kinds & {Gold, Ruling, Retract, Item}:
            touched |= self._read_withheld()
        if _views_of(before) != _views_of(summary.policy):
            touched.update(about.item for about in engine.items() if not about.views)
        relabels = summary.policy.routing.relabel
        if relabels != before.routing.relabel or (
            relabels and (Guideline in kinds or not self._written)
        ):
            touched |= self._reopen_outdated(write)
        if not self._written:
            self._written = True
            self._rejected = {each.item for each in engine.rejections()}
            registered = {about.item for about in engine.items()}
            touched.update(gold.item for gold in engine.gold())
            write.responses += (Response(vote.item, vote.worker, True) for vote in engine.votes())
            write.responses += (Response(item, worker, False) for item, worker in engine.skips())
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
            for worker in sorted(
                {name for _, name in merged.items() - before.merge.workers.items()}
            ):
                responses += (
                    Response(v.item, worker, True) for v in self._engine.votes(worker=worker)
                )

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
