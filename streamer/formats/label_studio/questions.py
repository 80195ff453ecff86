"""What a project asks, from its labelling interface or else from its annotations."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from xml.etree import ElementTree

from msgspec import Struct

from streamer.core.api.limits import MAX_VIEWS
from streamer.formats.label_studio.results import ALIASES, SCALES, Result, answers_in


class Question(Struct, frozen=True):
    """A control of the labelling interface."""

    type: str
    on_parts: bool = False  # it is asked of each image in the task's list
    fields: tuple[str, ...] = ()  # those of a task's data that it is about, if they are known


class _Input(Struct, rename={"value_list": "valueList"}):
    type: str = "Text"
    value: str | None = None
    value_list: str | None = None


class _Control(Struct):
    type: str = ""
    inputs: list[_Input] = []


class Interface(Struct):
    """The fields of a project that are read. The rest, which hold secrets, are never decoded."""

    parsed_label_config: dict[str, _Control] | None = None
    label_config: str | None = None

    def questions(self) -> dict[str, Question]:
        """Return the questions whose answers can be labels."""
        per_item, per_region = self._marked("peritem"), self._marked("perregion")
        questions = {}
        for name, control in (self.parsed_label_config or {}).items():
            kind, inputs = control.type.lower(), control.inputs
            kind = ALIASES.get(kind, kind)
            is_text = all(each.type in ("Text", "HyperText") for each in inputs)
            if kind in SCALES and name not in per_region and (kind != "labels" or is_text):
                on_images = kind == "rectanglelabels" and any(each.value_list for each in inputs)
                fields = tuple(each.value for each in inputs if each.value)
                questions[name] = Question(kind, on_images or name in per_item, fields)
        return dict(islice(questions.items(), MAX_VIEWS))

    def _marked(self, flag: str) -> set[str | None]:
        """Return the controls that set a flag; the parsed form leaves flags out."""
        text = self.label_config or ""
        if flag in text.lower() and "<!DOCTYPE" not in text:
            with suppress(ElementTree.ParseError, ValueError):
                return {
                    tag.get("name")
                    for tag in ElementTree.fromstring(text).iter()
                    if any((key.lower(), value) == (flag, "true") for key, value in tag.items())
                }
        return set()


def questions_in(results: Iterable[Result]) -> dict[str, Question]:
    """Return the questions that an annotation answers."""
    answers = answers_in(results, Counter(), lambda view: True)
    places = (*answers.given, *answers.spoilt)
    return {view: Question(answers.types[view], part is not None) for part, view in places}
