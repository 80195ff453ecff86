"""A whole task as events, as an export or the API gives it."""

from typing import Any

from msgspec.structs import replace

from streamer.core.api.events import Event, Item, Label
from streamer.core.api.fields import BadEvent
from streamer.formats.label_studio.annotations import ID_PREFIX, AnnotatedTask, Reading, parsed

_PREDICTION = "prediction:"
PREDICTION_PREFIX = ID_PREFIX + _PREDICTION


def task_events(
    fields: dict[str, Any], reading: Reading, *, was_gold: bool = False
) -> list[Event | BadEvent]:
    """Return the task's text, and the events of its annotations."""
    if not isinstance(fields.get("annotations"), list):
        return [BadEvent("the task has no list of annotations")]
    task, annotations = parsed(fields, AnnotatedTask), annotations_of(fields)
    # Marking one annotation unmarks the task's others, and leaves their times as they were.
    marked = any(isinstance(one, dict) and one.get("ground_truth") for one in annotations)
    items: dict[str, Item] = {}
    events: list[Event | BadEvent] = []
    for annotation in annotations:
        for event in reading.events(annotation, task, unmarked=marked or was_gold):
            if isinstance(event, Item):
                items[event.item] = event.added_to(items.get(event.item))
            else:
                events.append(event)
    return [*items.values(), *events]


def prediction_events(fields: dict[str, Any], reading: Reading) -> list[Event | BadEvent]:
    """Return a task's predictions as labels of a model, which is named by its version."""
    events: list[Event | BadEvent] = []
    for prediction in fields.get("predictions") or ():
        if not isinstance(prediction, dict):
            continue
        model = f"model:{prediction.get('model_version') or 'unnamed'}"
        annotation = prediction | {"id": f"{_PREDICTION}{prediction.get('id')}"}
        annotation["completed_by"] = model
        for event in reading.events(annotation, parsed(fields, AnnotatedTask)):
            events.append(
                replace(event, worker_kind="model") if isinstance(event, Label) else event
            )
    return events


def annotations_of(task: dict[str, Any]) -> list[Any]:
    """Return a task's annotations, readable or not."""
    annotations = task.get("annotations")
    return annotations if isinstance(annotations, list) else []
