"""One call of Label Studio's webhook."""

from collections import Counter
from typing import Any

import msgspec
from msgspec import Struct

from streamer.core.api.events import Event, Retract
from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.policy import Policy
from streamer.formats.label_studio.annotations import (
    SIDES,
    AnnotatedTask,
    Reading,
    id_of,
    label_id,
    parsed,
)
from streamer.formats.label_studio.questions import Interface

_ANNOTATED = ("ANNOTATION_CREATED", "ANNOTATIONS_CREATED", "ANNOTATION_UPDATED")


class Delivery(Struct):
    """What one webhook call brought."""

    events: list[Event] = []
    rejected: list[str] = []  # why each unreadable annotation or answer was left out
    out_of_scope: Counter[str] = msgspec.field(default_factory=Counter)  # by type of result


class _Payload(Struct):
    action: str
    annotation: Any = None
    task: Any = None
    annotations: list[Any] = []
    tasks: list[Any] = []
    project: Interface | int | None = None


def read_webhook(
    body: bytes,
    project: str,
    now: float | None = None,
    policy: Policy | None = None,
    *,
    ground_truth: bool = True,
    sides: tuple[str, str] = SIDES,
) -> Delivery:
    """Return the events in a call that came at `now`, or raise BadEvent if it is not one.

    A deletion carries no time of its own. With none here either, its id is gone for good.
    """
    try:
        payload = msgspec.json.decode(body, type=_Payload)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        cause = error if isinstance(error, msgspec.DecodeError) else "not readable JSON"
        raise BadEvent(f"not a Label Studio webhook: {cause}") from None
    action = payload.action
    entries = {"ANNOTATIONS_DELETED": payload.annotations, "TASKS_DELETED": payload.tasks}
    if action in _ANNOTATED:
        if payload.annotation is None:
            raise BadEvent(f"{action} has no annotation; turn on 'Send payload' for the webhook")
        entries[action] = _listed(payload.annotation)
    questions = payload.project.questions() if isinstance(payload.project, Interface) else {}
    reading = Reading(project, questions, policy, ground_truth=ground_truth, sides=sides)
    tasks = {str(id_of(task)): task for task in _listed(payload.task) if isinstance(task, dict)}

    def read(entry: Any) -> list[Event | BadEvent]:
        if action == "TASKS_DELETED":
            return [Retract(item=id_of(entry), deleted_at=now, project=project)]
        if action == "ANNOTATIONS_DELETED":
            return [Retract(id=label_id(id_of(entry)), deleted_at=now, project=project)]
        task = tasks.get(str(id_of(entry.get("task"))), {}) if isinstance(entry, dict) else {}
        return reading.events(
            entry, parsed(task, AnnotatedTask), edited=action == "ANNOTATION_UPDATED"
        )

    delivery = Delivery(out_of_scope=reading.out_of_scope)
    for number, entry in enumerate(entries.get(action, ()), 1):
        try:
            found = read(entry)
        except BadEvent as error:
            found = [error]
        for each in found:
            if isinstance(each, BadEvent):
                delivery.rejected.append(f"{_place(number, entry)}: {each}")
            else:
                delivery.events.append(each)
    return delivery


def _place(number: int, entry: Any) -> str:
    task = id_of(entry.get("task")) if isinstance(entry, dict) else None
    return f"entry {number}" + ("" if task is None else f", task {shown(task)}")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
