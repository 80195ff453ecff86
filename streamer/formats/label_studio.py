"""Label Studio's annotations as events, from its webhook and from its JSON export.

Both give the same events for the same annotation, so one fills the other's gaps. The item is the
task's id, the worker the user's id, and the view the question's name. A label's time is that of
the last edit, so the latest version wins in whatever order they come.
"""

from collections import Counter
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Struct

from streamer.core.api.events import Event, Gold, Label, Retract
from streamer.core.api.fields import BadEvent, answer_of, name_of, shown, time_of
from streamer.core.api.limits import MAX_NAME_CHARS, MAX_VIEWS

QUESTION_TYPES = ("choices", "rating", "number")
_ANNOTATED = ("ANNOTATION_CREATED", "ANNOTATIONS_CREATED", "ANNOTATION_UPDATED")
# Label Studio reads its clock twice for a new annotation, so the two times differ a little.
_EDITED_AFTER_S = 0.25


class Delivery(Struct):
    """What one webhook call brought."""

    events: list[Event] = []
    rejected: list[str] = []  # why each unreadable annotation was left out
    out_of_scope: Counter[str] = msgspec.field(default_factory=Counter)  # by type of result


class _Result(Struct):
    type: str = ""
    from_name: str = ""
    value: Any = None


class _Annotation(Struct):
    id: Any = None
    task: Any = None
    completed_by: Any = None
    result: list[_Result] | None = None
    was_cancelled: bool | None = None
    ground_truth: bool | None = None
    created_at: Any = None
    updated_at: Any = None
    lead_time: Any = None


class _Control(Struct):
    type: str = ""


class _Project(Struct):
    """The one field that is read. The rest, which holds secrets, is never decoded."""

    parsed_label_config: dict[str, _Control] | None = None


class _Payload(Struct):
    action: str
    annotation: Any = None
    annotations: list[Any] = []
    tasks: list[Any] = []
    project: _Project | int | None = None


def read_webhook(body: bytes, project: str) -> Delivery:
    """Return the events in a webhook call, or raise BadEvent if it is not one."""
    try:
        payload = msgspec.json.decode(body, type=_Payload)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        cause = error if isinstance(error, msgspec.DecodeError) else "not readable JSON"
        raise BadEvent(f"not a Label Studio webhook: {cause}") from None
    delivery, action = Delivery(), payload.action
    entries = {"ANNOTATIONS_DELETED": payload.annotations, "TASKS_DELETED": payload.tasks}
    if action in _ANNOTATED:
        if payload.annotation is None:
            raise BadEvent(f"{action} has no annotation; turn on 'Send payload' for the webhook")
        given = payload.annotation
        entries[action] = given if isinstance(given, list) else [given]
    questions = _questions_of(payload.project)
    for number, entry in enumerate(entries.get(action, ()), 1):
        try:
            if action == "TASKS_DELETED":
                delivery.events.append(Retract(item=_id_of(entry), project=project))
            elif action == "ANNOTATIONS_DELETED":
                delivery.events.append(Retract(id=label_id(_id_of(entry)), project=project))
            else:
                delivery.events += annotation_events(
                    entry, project, questions, delivery.out_of_scope
                )
        except BadEvent as error:
            delivery.rejected.append(f"entry {number}: {error}")
    return delivery


def annotation_events(
    fields: object,
    project: str,
    questions: Collection[str],
    out_of_scope: Counter[str],
    task: object = None,
) -> list[Event]:
    """Return an annotation's labels, with gold if it is marked as ground truth.

    One that was cancelled or edited skips those of `questions` that it does not answer, which
    takes back what an earlier version said.
    """
    annotation = _parse(fields)
    item: Any = _id_of(annotation.task) if task is None else task
    worker = name_of("completed_by", _id_of(annotation.completed_by), MAX_NAME_CHARS)
    created, updated = time_of(annotation.created_at), time_of(annotation.updated_at)
    answers = _answers_of(annotation, out_of_scope)
    if annotation.was_cancelled:
        answers = dict.fromkeys([*answers, *questions])
    elif is_edited(created, updated):
        answers = dict.fromkeys(questions) | answers
    own_id = None if annotation.id is None else label_id(annotation.id)
    time, seconds = updated or created, annotation.lead_time
    events: list[Event] = []
    for view, answer in sorted(answers.items()):
        if annotation.ground_truth and answer is not None:
            events.append(Gold(item, answer, view, project=project))
        events.append(Label(item, worker, answer, view, time, seconds, id=own_id, project=project))
    return events


def questions_in(fields: object) -> Collection[str]:
    """Return the questions that an annotation answers."""
    return _answers_of(_parse(fields), Counter()).keys()


def label_id(annotation_id: object) -> str:
    """Return the id of an annotation's labels, apart from those of other sources."""
    return "ls:" + name_of("the annotation's id", annotation_id, MAX_NAME_CHARS)


def is_edited(created: float | None, updated: float | None) -> bool:
    """Say whether an annotation with these times has had an earlier version."""
    return created is not None and updated is not None and updated - created > _EDITED_AFTER_S


def _parse(fields: object) -> _Annotation:
    try:
        return msgspec.convert(fields, _Annotation)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise BadEvent(f"not an annotation: {error}") from None


def _answers_of(annotation: _Annotation, out_of_scope: Counter[str]) -> dict[str, str | None]:
    answers: dict[str, str | None] = {}
    for result in annotation.result or ():
        value = result.value
        if result.type not in QUESTION_TYPES:
            out_of_scope[result.type[:40]] += 1
        elif not isinstance(value, dict):
            raise BadEvent(f"the answer to {shown(result.from_name)} has no value")
        elif not value.keys().isdisjoint(("start", "x", "points", "rle")):
            out_of_scope[f"{result.type} of a region"] += 1
        else:
            answers[result.from_name] = answer_of(result.type, value.get(result.type))
    return answers


def _questions_of(project: _Project | int | None) -> list[str]:
    controls = (project.parsed_label_config if isinstance(project, _Project) else None) or {}
    names = [name for name, tag in controls.items() if tag.type.lower() in QUESTION_TYPES]
    return names[:MAX_VIEWS]


def _id_of(value: object) -> Any:
    return value.get("id", value.get("email")) if isinstance(value, dict) else value
