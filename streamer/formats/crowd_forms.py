"""The JSON that Amazon's crowd forms give, in MTurk and in SageMaker Ground Truth alike."""

from collections.abc import Iterator
from typing import Any

from streamer.core.api.fields import BadEvent, shown
from streamer.formats.answers import Answers, objects_of

_BOX = {"x": "left", "y": "top", "width": "width", "height": "height", "label": "label"}
_SPAN = {"start": "startOffset", "end": "endOffset", "label": "label"}


def form_answers(form: Any, answers: Answers) -> Iterator[tuple[str, str | None]]:
    """Yield each field's name, which is its view, and its answer."""
    if isinstance(form, list) and len(form) == 1:
        form = form[0]
    if not isinstance(form, dict):
        raise BadEvent(f"the form's answers must be a JSON object, not {shown(form)}")
    for view, value in form.items():
        if not answers.is_wanted(view):
            continue
        if not isinstance(value, dict):
            yield view, answers.any(value, view)
        elif "boundingBoxes" in value:
            yield view, answers.objects(objects_of(value["boundingBoxes"], _BOX), view, "boxes")
        elif "entities" in value:
            yield view, answers.objects(objects_of(value["entities"], _SPAN), view, "spans")
        elif "labels" in value:
            yield view, answers.objects(value["labels"], view, "tags")
        elif not all(isinstance(is_on, bool) for is_on in value.values()):
            if "label" in value:
                yield view, answers.any(value["label"], view)
            else:
                answers.left_out[f"answers in {view}, which are of no kind that streamer has"] += 1
        elif len(value) == 1:  # one checkbox
            yield view, answers.any(all(value.values()), view)
        else:  # radio buttons, or checkboxes of one name
            yield view, answers.any([name for name, is_on in value.items() if is_on], view)
