"""Turn what a project has just applied into changes to its queues."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat

from streamer.core.api.events import (
    PART_SEPARATOR,
    DeleteProject,
    Erase,
    Event,
    Gold,
    Item,
    Label,
    Retract,
    Ruling,
)
from streamer.core.api.outputs import Consensus, ItemRemoved, ItemStatus, Output, Summary
from streamer.core.api.policy import Policy
from streamer.core.project import Project
from streamer.routing.desk import Answer, Lane, Place, TaskWrite

_SPLIT_UNDER = 0.75  # the confidence of an item whose labels disagree


class Feed:
    """Follows one project. Until that has an `item` event, it costs a glance at each batch."""

    def __init__(self, engine: Project, *, written: bool = True) -> None:
        """`written` says that the queues already reflect the engine as it is now."""
        self._engine = engine
        self._written = written and self._has_items()
        self._views = _views_of(engine.policy)
        self._parts: dict[str, set[str]] = {}  # which are deleted with their item, unannounced
        for about in engine.items():
            self._note_part(about.item)
        self._closed: dict[tuple[str, str], bool] | None = None

    def write(
        self,
        events: Sequence[Event],
        outputs: Iterable[Output],
        summary: Summary,
        refused: Iterable[Event] = (),
    ) -> TaskWrite | None:
        """Return what the events since the last call change, given the outputs that they had.

        A label among the `refused` events ends its reservation, as a skip does. The store removes
        erased workers and a deleted project before it takes this write.
        """
        if any(type(event) is DeleteProject for event in events):
            self._written, self._closed, events, refused = False, None, (), ()
        if not (self._written or self._has_items()):
            return None
        engine = self._engine
        answers = _answers(events, refused, summary.policy.merge.workers)
        write = TaskWrite(left=summary.tasks_left, answers=answers)
        touched = {o.item for o in outputs if type(o) is Consensus or type(o) is ItemRemoved}
        registered: set[str] = set()
        for event in events:
            if item := getattr(event, "item", None):
                (registered if type(event) in (Item, Retract) else touched).add(item)
                if type(event) is Item:
                    self._note_part(item)
                elif type(event) is Retract:
                    registered.update(self._parts.get(item, ()))
            if type(event) in (Gold, Ruling, Retract):
                self._closed = None
        if (views := _views_of(summary.policy)) != self._views:
            self._views = views
            touched.update(about.item for about in engine.items() if not about.views)
        if not self._written:
            self._written = True
            registered = {about.item for about in engine.items()}
            touched.update(gold.item for gold in engine.gold())
            write.answers += (Answer(vote.item, vote.worker, True) for vote in engine.votes())
        for item in sorted(touched | registered):
            about = engine.about(item)
            if item in registered:
                write.registered.append(about or Item(item))
            if place := self._place(item, about, summary):
                write.placed.append(place)
            else:
                write.finished.append(item)
        return write

    def _note_part(self, item: str) -> None:
        if PART_SEPARATOR in item:
            self._parts.setdefault(item.partition(PART_SEPARATOR)[0], set()).add(item)

    def _has_items(self) -> bool:
        return next(iter(self._engine.items()), None) is not None

    def _place(self, item: str, about: Item | None, summary: Summary) -> Place | None:
        engine, policy = self._engine, summary.policy
        if self._closed is None:  # for each item and view that has an answer, whether it is gold
            ruled = {(ruling.item, ruling.view): ruling.label for ruling in engine.rulings()}
            self._closed = dict.fromkeys(ruled, False)
            for gold in engine.gold():  # a ruling that differs puts it out of force
                key = gold.item, gold.view
                self._closed[key] = ruled.get(key, gold.label) == gold.label
        named = (about and about.views) or self._views
        views = [v for v in named or summary.views or [""] if not policy.teaches_overall(v)]
        asked = [view for view in views if (item, view) not in self._closed]
        rows = [row for view in asked if (row := engine.item(item, view))]
        # Where nothing names an item's views, they are those that it gets answers in.
        unlabelled = len(rows) < len(asked) and bool(named or (not rows and asked == views))
        rows = [row for row in rows if row.status is ItemStatus.OPEN]
        if about and unlabelled:
            return Place(item, Lane.FRESH, about.priority, 0)
        if about and rows:
            return Place(item, _lane_of(rows), about.priority, min(row.labels for row in rows))
        if any(self._closed.get((item, view)) for view in views):
            return Place(item, Lane.GOLD, 0.0, 0)
        return None


def _answers(
    events: Sequence[Event], refused: Iterable[Event], merged: Mapping[str, str]
) -> list[Answer]:
    answers: list[Answer] = []
    for event, accepted in chain(zip(refused, repeat(False)), zip(events, repeat(True))):
        if type(event) is Label:
            worker = merged.get(event.worker, event.worker)
            answers.append(Answer(event.item, worker, accepted and event.label is not None))
            if worker != event.worker:  # it was counted as sent under that name
                answers.append(Answer(event.item, event.worker, False))
        elif type(event) is Erase and accepted:
            gone = event.worker, merged.get(event.worker)
            answers = [answer for answer in answers if answer.worker not in gone]
    return answers


def _views_of(policy: Policy) -> list[str]:
    return [view for view in policy.views if not policy.teaches_overall(view)]


def _lane_of(rows: list[Consensus]) -> Lane:
    if any(row.models_only for row in rows):
        return Lane.MODELS
    is_split = any(row.labels > 1 and row.confidence < _SPLIT_UNDER for row in rows)
    return Lane.SPLIT if is_split else Lane.LEANING
