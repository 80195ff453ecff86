"""An annotation as events.

The item is the task's id, the worker the user's id, and the view the question's name. A label's
time is that of the last edit, so the latest version wins in whatever order they come.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from streamer.core.api.events import PART_SEPARATOR, DeclareView, Event, Gold, Item, Label
from streamer.core.api.fields import NOTHING, BadEvent, name_of, seconds_of, shown, time_of
from streamer.core.api.limits import MAX_ITEM_CHARS, MAX_NAME_CHARS
from streamer.core.api.policy import Policy, Scale
from streamer.core.api.shapes import OBJECT_SCALES
from streamer.formats.inputs import item_event
from streamer.formats.label_studio.questions import Question
from streamer.formats.label_studio.results import (
    SCALES,
    AnnotationAnswers,
    Place,
    Result,
    answers_in,
)
from streamer.formats.pairs import member_name
from streamer.formats.reading import Notes
from streamer.formats.screening import is_comment

ID_PREFIX = "ls:"
MAX_PARTS = 1_000  # images in one task
SIDES = ("left", "right")
# Label Studio reads its clock twice for a new annotation, so the two times differ a little.
_EDITED_AFTER_S = 0.25

T = TypeVar("T")


class AnnotatedTask(Struct):
    """What an annotation is about."""

    id: Any = None
    created_at: Any = None
    data: Any = None


class Annotation(Struct):
    """One user's answers to one task."""

    id: Any = None
    task: Any = None
    completed_by: Any = None
    result: list[Result] | None = None
    was_cancelled: bool | None = None
    ground_truth: bool | None = None
    created_at: Any = None
    updated_at: Any = None
    lead_time: Any = None


class Reading:
    """Turns one project's annotations into events, and counts what it has no use for."""

    def __init__(
        self,
        project: str,
        questions: Mapping[str, Question],
        policy: Policy | None = None,
        *,
        ground_truth: bool = True,
        sides: tuple[str, str] = SIDES,
        chosen: Collection[str] = (),
    ) -> None:
        self.project, self.policy, self._chosen = project, policy or Policy(), chosen
        self._asked = questions
        self.ground_truth, self.sides = ground_truth, sides
        self.out_of_scope: Counter[str] = Counter()
        self.notes = Notes()
        self.several: set[str] = set()  # nominal views in which somebody made several choices
        self._declared = {view for view, own in self.policy.views.items() if own.scale}

    @property
    def questions(self) -> dict[str, Question]:
        """Return the questions that are read."""
        asked = self._asked.items()
        return {view: q for view, q in asked if q.type != "textarea" or self.is_text_asked(view)}

    def is_text_asked(self, view: str) -> bool:
        """Say whether the user wants what was typed in answer to a question."""
        is_named = view in self._chosen or view in self.policy.views
        return (view in self._chosen or self.policy.scale_of(view) == "text") and (
            is_named or not is_comment(view)
        )

    def scale_of(self, view: str, kind: str) -> Scale | None:
        """Return the scale that a question needs, if the policy's will not do."""
        if kind == "textarea" and view in self._chosen and self.policy.scale != "nominal":
            return None  # such as numbers that were typed
        is_unfit = self.policy.scale in ("text", "ranking") and SCALES[kind] is None
        return "nominal" if is_unfit else SCALES[kind]

    def events(
        self, fields: object, task: AnnotatedTask, *, edited: bool = False, unmarked: bool = False
    ) -> list[Event | BadEvent]:
        """Return an annotation's labels and gold, with the cause of each that is unreadable.

        An edit takes back the answers and the gold that it no longer has. `unmarked` says that it
        may have been ground truth though it was never edited.
        """
        try:
            return list(self._events(parsed(fields, Annotation), task, edited, unmarked))
        except BadEvent as error:
            return [error]

    def _events(
        self, annotation: Annotation, task: AnnotatedTask, edited: bool, unmarked: bool
    ) -> Iterator[Event | BadEvent]:
        whole = name_of(
            "item", id_of(annotation.task if task.id is None else task.id), MAX_ITEM_CHARS
        )
        worker = name_of("completed_by", id_of(annotation.completed_by), MAX_NAME_CHARS)
        created, updated = time_of(annotation.created_at), time_of(annotation.updated_at)
        edited = edited or is_edited(created, updated)
        own_id = None if annotation.id is None else label_id(annotation.id)
        time, seconds = updated or created, self._seconds(annotation.lead_time)
        origin: dict[str, Any] = {
            "id_created": created if own_id else None,
            "item_created": time_of(task.created_at),
            "project": self.project,
        }
        data = task.data if isinstance(task.data, dict) else {}
        found = answers_in(
            annotation.result or (), self.out_of_scope, self.is_text_asked, data, self.notes
        )
        if annotation.was_cancelled:
            answers = dict.fromkeys([*found.given, *self._places(task)])
        else:
            yield from found.spoilt.values()
            answers = dict(self._unanswered(found, task, edited)) | found.given
        yield from self._items(whole, task, answers, found)
        for (part, view), answer in sorted(answers.items(), key=_in_order):
            item = _name(whole, part)
            kind = self._kind(view, found)
            members = self._compared(task, view) if kind == "pairwise" else ()
            pair = dict(zip(SIDES, _members(members), strict=True)) if kind == "pairwise" else {}
            if answer is not None:
                answer = pair[answer] if pair else answer
                if kind == "choices" and answer[1:] and self.policy.scale_of(view) == "nominal":
                    self.several.add(view)
                yield from self.declare(view, self.scale_of(view, kind))
            extra: dict[str, Any] = origin | (pair if answer is not None else {})
            label = Label(item, worker, answer, view, time, seconds, id=own_id, **extra)
            gold = answer if annotation.ground_truth and self.ground_truth else None
            has_word = gold is not None or (own_id and (edited or unmarked))
            claim: list[Event] = (
                [Gold(item, gold, view, own_id, time, **origin)] if has_word else []
            )
            # Gold comes first, to judge the label. A pair's needs the label to name its members.
            yield from ([label, *claim] if pair else [*claim, label])

    def _seconds(self, lead_time: object) -> float | None:
        """A vote is worth more than its time on task."""
        try:
            with suppress(ValueError):
                lead_time = float(lead_time) if isinstance(lead_time, str) else lead_time
            return seconds_of(lead_time)
        except BadEvent as error:
            self.notes.note("seconds", error)
            return None

    def declare(self, view: str, scale: Scale | None) -> list[Event]:
        """Return the event that puts a view on its scale, the first time that one is needed."""
        if scale is None or view in self._declared:
            return []
        self._declared.add(view)
        return [DeclareView(view, scale, project=self.project)]

    def _items(
        self, whole: str, task: AnnotatedTask, answers: dict[Place, Any], found: AnnotationAnswers
    ) -> Iterator[Item]:
        """Describe what was answered: its text or image, and what its boxes are measured in."""
        views: dict[int | None, list[str]] = {}
        for (part, view), answer in sorted(answers.items(), key=_in_order):
            if answer is not None:
                views.setdefault(part, []).append(view)
        data = task.data if isinstance(task.data, dict) else {}
        for part, own in views.items():
            item, inputs = _name(whole, part), {key: _part(data[key], part) for key in data}
            kinds = {self._kind(view, found): view for view in own}
            more: dict[str, Any] = {}
            if "pairwise" in kinds and (texts := self._compared(task, kinds["pairwise"])):
                inputs = {key: value for key, value in inputs.items() if value not in texts}
                more = {"left_text": texts[0], "right_text": texts[1]}
                more |= zip(SIDES, _members(texts), strict=True)
            if "ranker" in kinds:
                lists = (value for value in inputs.values() if isinstance(value, list))
                entries = (one for own in lists for one in own if isinstance(one, dict))
                more["texts"] = {str(x.get("id")): x.get("body") or x.get("title") for x in entries}
            if marked := found.marked.get(part):
                inputs[""], more["marked"] = marked, ""
            about = item_event(item, inputs, self.project, own, **more)
            has_boxes = "rectanglelabels" in kinds
            if about or has_boxes:
                about = about or Item(item, tuple(own), project=self.project)
                is_html = about.text.lstrip().startswith("<") and "text" not in inputs
                if (
                    "labels" in kinds
                    and not marked
                    and (is_html or about.text not in inputs.values())
                ):
                    about = replace(
                        about, text=""
                    )  # the spans of others will show which text it is
                width, height = found.sizes.get(part, (0.0, 0.0))
                created = time_of(task.created_at)
                yield replace(
                    about, width=width, height=height, percent=has_boxes, item_created=created
                )

    def _fields(self, view: str) -> tuple[str, ...]:
        return self._asked[view].fields if view in self._asked else ()

    def _kind(self, view: str, found: AnnotationAnswers) -> str:
        return found.types.get(view) or self._asked[view].type

    def _unanswered(
        self, found: AnnotationAnswers, task: AnnotatedTask, edited: bool
    ) -> Iterator[tuple[Place, str | None]]:
        """Marking nothing is an answer where a label is a set. Elsewhere only an edit skips."""
        for place in self._places(task):
            view = place[1]
            scale = SCALES[self._asked[view].type] or self.policy.scale_of(view)
            if scale in OBJECT_SCALES and not (place in found.spoilt or view in found.foreign):
                yield place, NOTHING
            elif edited:
                yield place, None

    def _places(self, task: AnnotatedTask) -> Iterator[Place]:
        values = task.data.values() if isinstance(task.data, dict) else ()
        parts = max((len(value) for value in values if isinstance(value, list)), default=0)
        for view, question in self.questions.items():
            if question.on_parts and parts:
                yield from ((part, view) for part in range(min(parts, MAX_PARTS)))
            elif not question.on_parts:
                yield None, view

    def _compared(self, task: AnnotatedTask, view: str) -> tuple[str, ...]:
        """Return the two things that a pair shows, or nothing if the task's data does not say."""
        data = task.data if isinstance(task.data, dict) else {}
        if self.sides != SIDES and not all(key in data for key in self.sides):
            raise BadEvent(f"the task's data lacks {' or '.join(map(shown, self.sides))}")
        for keys in (self.sides, self._fields(view)):
            if len(keys) == 2 and all(data.get(key) not in (None, "") for key in keys):
                return tuple(str(data[key]) for key in keys)
        return ()


def _members(compared: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(map(member_name, compared))
    return names if len(set(names) - {""}) == 2 else SIDES


def parsed(fields: object, kind: type[T]) -> T:
    """Return a record as an Annotation or a Task, or raise BadEvent."""
    try:
        return msgspec.convert(fields, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise BadEvent(f"not a readable {kind.__name__.lower()}: {error}") from None


def label_id(annotation_id: object) -> str:
    """Return the id of an annotation's labels, apart from those of other sources."""
    return ID_PREFIX + name_of("the annotation's id", annotation_id, MAX_NAME_CHARS)


def is_edited(created: float | None, updated: float | None) -> bool:
    """Say whether an annotation with these times has had an earlier version."""
    return created is not None and updated is not None and updated - created > _EDITED_AFTER_S


def id_of(value: object) -> Any:
    """Return the id of a task or a user that may be given whole."""
    return value.get("id", value.get("email")) if isinstance(value, dict) else value


def _name(whole: str, part: int | None) -> str:
    return whole if part is None else f"{whole}{PART_SEPARATOR}{part}"


def _part(value: object, part: int | None) -> object:
    is_listed = part is not None and isinstance(value, list) and 0 <= part < len(value)
    return value[part] if is_listed else value  # type: ignore[index]


def _in_order(entry: tuple[Place, object]) -> tuple[int, str]:
    return entry[0][0] or 0, entry[0][1]
