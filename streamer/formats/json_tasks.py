"""Label Studio's JSON export."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.fields import BadEvent
from streamer.core.api.limits import MAX_VIEWS
from streamer.formats.json_in import Fields, JsonFile
from streamer.formats.label_studio import annotation_events, questions_in
from streamer.formats.reading import BadFile, Options, Reader, Row

_JSON_MIN = {"id", "annotator", "annotation_id", "lead_time"}


def choose(source: JsonFile, options: Options, sample: list[Fields]) -> Reader | None:
    """Return a reader if these records are Label Studio's."""
    if any(_is_task(fields) for fields in sample):
        return Tasks(source, options)
    if any(fields.keys() >= _JSON_MIN for fields in sample):
        raise BadFile(
            f"{source.name} is Label Studio's JSON-MIN, which does not mark its answers; "
            "export as JSON"
        )
    return None


class Tasks(Reader):
    """Label Studio's JSON export: tasks, each with its annotations."""

    is_export = True

    def __init__(self, source: JsonFile, options: Options) -> None:
        super().__init__()
        self.source, self.options, self.unit = source, options, source.unit
        self.project = options.project or DEFAULT_PROJECT

    def describe(self) -> list[str]:
        """Say how the file is read."""
        return [
            "a Label Studio export, as JSON",
            "item = the task's id; worker = completed_by; each question is a view",
        ]

    def rows(self) -> Iterator[Row]:
        """Start a pass over the file."""
        questions, chosen = self._find_questions(), self.options.label
        if unknown := [name for name in chosen if name not in questions]:
            raise BadFile(f"{self.source.name} has no question {unknown[0]!r} for --label")
        out_of_scope: Counter[str] = Counter()
        for place, task in self.source.records():
            if isinstance(task, BadEvent):
                yield place, task
                continue
            if not isinstance(task.get("annotations"), list):
                yield place, BadEvent("the task has no list of annotations")
            for annotation in _annotations(task):
                try:
                    events = annotation_events(
                        annotation, self.project, questions, out_of_scope, task.get("id")
                    )
                except BadEvent as error:
                    yield place, error
                else:
                    wanted = (e for e in events if not chosen or getattr(e, "view", "") in chosen)
                    yield from ((place, event) for event in wanted)
        self.left_out = Counter({f"results of type {k}": n for k, n in out_of_scope.items()})

    def _find_questions(self) -> list[str]:
        questions: set[str] = set()
        for task in self.source.good_records():
            for annotation in _annotations(task):
                with suppress(BadEvent):
                    questions.update(questions_in(annotation))
            if len(questions) > MAX_VIEWS:
                raise BadFile(f"{self.source.name} has more than {MAX_VIEWS} questions")
        return sorted(questions)


def _annotations(task: Fields) -> list[Any]:
    annotations = task.get("annotations")
    return annotations if isinstance(annotations, list) else []


def _is_task(fields: Fields) -> bool:
    return any(isinstance(entry, dict) and "result" in entry for entry in _annotations(fields)) or (
        fields.get("annotations") == [] and "data" in fields
    )
