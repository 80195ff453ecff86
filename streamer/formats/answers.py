"""Answers that a platform gives as JSON, and the scales that they call for."""

from collections.abc import Mapping
from typing import Any

from streamer.core.api.fields import NOTHING, BadEvent, label_of, shown
from streamer.core.api.limits import MAX_VIEWS
from streamer.core.api.policy import Scale
from streamer.formats.cells import Values
from streamer.formats.reading import BadFile, Reader, listed

_KEYS: dict[Scale, set[str]] = {"spans": {"start", "end"}, "boxes": {"x", "y", "width", "height"}}


class Answers:
    """Tells its reader of each view that holds sets. `chosen` narrows it to some views."""

    def __init__(self, reader: Reader, values: Values, chosen: tuple[str, ...]) -> None:
        self.left_out = reader.left_out
        self._scales, self._values, self.chosen = reader.scales, values, chosen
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

    def any(self, value: Any, view: str) -> str | None:
        """Return an answer of whatever kind it shows. One list of several choices means tags."""
        if isinstance(value, dict):
            value = [value]
        if not isinstance(value, list):
            return self._values.of_json(value, view)
        if not value:
            return NOTHING
        if isinstance(first := value[0], dict):
            for scale, keys in _KEYS.items():
                if keys <= first.keys():
                    return self.objects(value, view, scale)
            self.left_out[f"answers in {view}, which are of no kind that streamer has"] += 1
            return None
        if len(value) > 1:
            return self.objects(value, view, "tags")
        return self._values.choices(value, view)

    def objects(self, value: Any, view: str, scale: Scale) -> str | None:
        """Return an answer that is a list of tags, spans or boxes."""
        if not isinstance(value, list):
            raise BadEvent(f"the {scale} must be a list, not {shown(value)}")
        if len(self._scales) < MAX_VIEWS:
            self._scales.setdefault(view, scale)
        return label_of("label", value)


def objects_of(objects: Any, keys: Mapping[str, str]) -> list[dict[str, Any]]:
    """Rename a platform's spans or boxes. `keys` has its name for each of ours."""
    if not (isinstance(objects, list) and all(isinstance(one, dict) for one in objects)):
        raise BadEvent(f"expected a list of objects, not {shown(objects)}")
    return [{own: one[its] for own, its in keys.items() if its in one} for one in objects]
