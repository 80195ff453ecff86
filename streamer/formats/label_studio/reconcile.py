"""The events that bring a project into line with Label Studio's tasks.

The project's votes must be read before the tasks. The other way round, an annotation that was made
in between would look deleted.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from streamer.core.api.events import PART_SEPARATOR, DeclareView, Event, Gold, Item, Label, Retract
from streamer.core.api.fields import BadEvent, shown, time_of
from streamer.formats.label_studio.annotations import ID_PREFIX, Reading
from streamer.formats.label_studio.tasks import PREDICTION_PREFIX, prediction_events, task_events

_JUST_BEFORE_S = 1e-4


class Held(NamedTuple):
    """An annotation, as the project has it."""

    task: str
    worker: str
    time: float


class Reconciler:
    """Give it each task, and then ask for what has vanished."""

    def __init__(self, votes: Iterable[dict[str, Any]], gold: Iterable[str]) -> None:
        self.counts: Counter[str] = Counter()  # of annotations: new, changed, deleted, unchanged
        self._gold = set(map(_task_of, gold))
        self._held: dict[str, set[Held]] = {}  # by id
        self._places: set[tuple[str, str, str]] = set()  # id, item, view
        self._ids: dict[str, set[str]] = {}  # by task
        for vote in votes:
            if (own := vote["id"] or "").startswith(ID_PREFIX):
                held = Held(_task_of(vote["item"]), vote["worker"], vote["time"] or 0.0)
                self._held.setdefault(own, set()).add(held)
                self._places.add((own, vote["item"], vote["view"]))
                self._ids.setdefault(held.task, set()).add(own)
        self.held = len(self._held)
        self._listed: set[str] = set()
        self._seen: set[str] = set()
        self._has_predictions = False

    def task(
        self, fields: dict[str, Any], reading: Reading, *, predictions: bool = False
    ) -> Iterator[Event | BadEvent]:
        """Yield what the project lacks of one task."""
        task, project = str(fields["id"]), reading.project
        self._listed.add(task)
        self._has_predictions |= predictions
        found = task_events(fields, reading, was_gold=task in self._gold)
        found += prediction_events(fields, reading) if predictions else []
        self._seen.update(_ids_in(fields))
        created = time_of(fields.get("created_at")) or 0.0
        is_reused = any(0 < held.time < created for held in self._held_on(task))
        if is_reused:
            yield Retract(item=task, deleted_at=created - _JUST_BEFORE_S, project=project)
        labels: dict[str, list[Label]] = {}
        for event in found:
            if isinstance(event, Label):
                labels.setdefault(event.id or "", []).append(event)
        news = is_reused
        for own, given in labels.items():
            first, held = given[0], self._held.get(own, set())
            worker = reading.policy.merge.workers.get(first.worker, first.worker)
            made = first.id_created or 0.0
            is_another = any(h[:2] != (task, worker) or 0 < h.time < made for h in held)
            if is_another and made:
                yield Retract(id=own, deleted_at=made - _JUST_BEFORE_S, project=project)
            answered = [label for label in given if label.label is not None]
            is_whole = all((own, label.item, label.view) in self._places for label in answered)
            is_same = is_whole and held == {Held(task, worker, first.time or 0.0)}
            if is_same and not is_reused:
                self.counts["unchanged"] += 1
            else:
                self.counts["changed" if held else "new" if answered else "skipped"] += 1
                news = True
                yield from given
        for event in found:
            if isinstance(event, BadEvent):
                yield BadEvent(f"task {shown(fields['id'])}: {event}")
            elif isinstance(event, Gold | DeclareView) or (news and isinstance(event, Item)):
                yield event

    def vanished(self, project: str, created: Callable[[str], float | None]) -> Iterator[Retract]:
        """Yield the deletions. `created` looks a task up in all of Label Studio's projects."""
        for task, ids in self._ids.items():
            missing = sorted(ids - self._seen)
            if task in self._listed:
                for own in missing:
                    if self._has_predictions or not own.startswith(PREDICTION_PREFIX):
                        self.counts["deleted"] += 1
                        yield Retract(id=own, deleted_at=_latest(self._held[own]), project=project)
            elif task.isdecimal() and task.isascii():
                last, made = _latest(self._held_on(task)), created(task)
                if made is None or (last and made > last):
                    self.counts["deleted"] += len(missing)
                    yield Retract(item=task, deleted_at=last, project=project)

    def _held_on(self, task: str) -> list[Held]:
        return [h for own in self._ids.get(task, ()) for h in self._held[own] if h.task == task]


def _ids_in(fields: dict[str, Any]) -> Iterator[str]:
    """An annotation that cannot be read is still there."""
    for key, prefix in (("annotations", ID_PREFIX), ("predictions", PREDICTION_PREFIX)):
        entries = fields.get(key) or ()
        yield from (f"{prefix}{each.get('id')}" for each in entries if isinstance(each, dict))


def _task_of(item: str) -> str:
    return item.partition(PART_SEPARATOR)[0]


def _latest(held: Iterable[Held]) -> float | None:
    return max(each.time for each in held) or None
