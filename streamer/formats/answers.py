"""Answers that a platform gives as JSON, and the scales that they call for."""

from typing import Any

from streamer.core.api.fields import NOTHING, BadEvent, as_one_class, label_of, shown
from streamer.core.api.limits import MAX_VIEWS
from streamer.core.api.policy import Scale
from streamer.formats.cells import Values, ranking_of
from streamer.formats.objects import KEYS, objects_in, scale_shown
from streamer.formats.reading import BadFile, Reader, listed

_FORM_LISTS: dict[str, Scale] = {"boundingBoxes": "boxes", "entities": "spans", "labels": "tags"}
FORM_SIZE = "inputImageProperties"


class AnswerReader:
    """Tells its reader of each view that holds lists. `chosen` narrows it to some views."""

    def __init__(self, reader: Reader, values: Values, chosen: tuple[str, ...]) -> None:
        self._notes, self._scales, self._values = reader.notes, reader.scales, values
        self.chosen = chosen
        self._views: dict[str, None] = {}

    def is_wanted(self, view: str) -> bool:
        """Say whether a view is to be read."""
        if len(self._views) <= MAX_VIEWS:
            self._views[view] = None
        return not self.chosen or view in self.chosen

    def check_chosen(self, file: str) -> None:
        """After a pass, raise BadFile if the file has none of the chosen views."""
        if self.chosen and self._views.keys().isdisjoint(self.chosen):
            found = listed(self._views)
            raise BadFile(f"{file} has no question {self.chosen[0]!r} for --label (found: {found})")

    def any(self, value: Any, view: str, text: str = "") -> str | None:
        """Return an answer of whatever kind it shows. One list of several choices means tags."""
        if not isinstance(value, list | dict) or self._values.policy.scale_of(view) == "ranking":
            return self._values.of_json(value, view)
        if isinstance(value, dict):
            value = [value]
        if not value:
            return NOTHING
        if isinstance(value[0], dict):
            if scale := scale_shown(value):
                known = [one for one in value if scale_shown([one])]
                self._leave_out(f"marks in {view} that are not {scale}", len(value) - len(known))
                return self.listed(known, view, scale, text)
            self._leave_out(f"answers in {view}, which are of no kind that streamer has")
            return None
        if len(value) > 1:
            return self.listed(value, view, "tags")
        return self._values.choices(value, view)

    def listed(
        self, value: Any, view: str, scale: Scale, text: str = "", *, is_utf16: bool = False
    ) -> str | None:
        """Return an answer that is a list of tags, spans or boxes, or a ranking."""
        if scale != "ranking" and not isinstance(value, list):
            raise BadEvent(f"the {scale} must be a list, not {shown(value)}")
        if len(self._scales) < MAX_VIEWS:
            self._scales.setdefault(view, scale)
        if scale in KEYS:
            value = objects_in(value, scale, self._notes, text, is_utf16=is_utf16)
        if scale == "ranking":
            return ranking_of(value)
        return as_one_class(label_of("label", value) or "") or None

    def of_form(self, form: Any) -> dict[str, str | None]:
        """Return the answer in each field of one of Amazon's crowd forms, which is its view."""
        if isinstance(form, list) and len(form) == 1:
            form = form[0]
        if not isinstance(form, dict):
            raise BadEvent(f"the form's answers must be a JSON object, not {shown(form)}")
        return {view: self.of_field(form[view], view) for view in form if self.is_wanted(view)}

    def of_field(self, value: Any, view: str) -> str | None:
        """Return the answer in one field of a crowd form."""
        if not isinstance(value, dict):
            return self.any(value, view)
        for key, scale in _FORM_LISTS.items():
            if key in value:
                return self.listed(value[key], view, scale)
        if not all(isinstance(is_on, bool) for is_on in value.values()):
            return self.any(value.get("label", value), view)
        if len(value) == 1:  # one checkbox
            return self.any(all(value.values()), view)
        ticked = [name for name, is_on in value.items() if is_on]  # or radio buttons
        return self.any(ticked, view) if value else None

    def _leave_out(self, what: str, count: int = 1) -> None:
        self._notes.left_out[what] += count


def form_size(form: Any) -> Any:
    """Return what a crowd form says of its image's size."""
    form = form[0] if isinstance(form, list) and form else form
    fields = form.values() if isinstance(form, dict) else ()
    return next((f[FORM_SIZE] for f in fields if isinstance(f, dict) and FORM_SIZE in f), None)
