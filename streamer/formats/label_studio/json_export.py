"""Label Studio's JSON: its export of tasks, and the annotations that it saves to a storage."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from streamer.core.api.events import DEFAULT_PROJECT, DeclareView, Gold, Item, Label
from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.limits import MAX_VIEWS
from streamer.core.api.policy import Scale
from streamer.formats.json_in import JsonFile
from streamer.formats.label_studio.annotations import SIDES, Annotation, Reading, parsed
from streamer.formats.label_studio.questions import Question, questions_in
from streamer.formats.label_studio.tasks import annotations_of, task_events
from streamer.formats.reading import BadFile, Options, Reader, Row, listed

_JSON_MIN = {"id", "annotator", "annotation_id", "lead_time"}

Fields = dict[str, Any]


def choose(source: JsonFile, options: Options, sample: list[Fields]) -> Reader | None:
    """Return a reader if these records are Label Studio's."""
    if any(_is_task(as_task(fields)) for fields in sample):
        return Tasks(source, options, is_storage=as_task(sample[0]) is not sample[0])
    if any(fields.keys() >= _JSON_MIN for fields in sample):
        raise BadFile(
            f"{source.name} is Label Studio's JSON-MIN, which does not mark its answers; "
            "export as JSON"
        )
    return None


def as_task(fields: Fields) -> Fields:
    """Turn a storage's record, an annotation with its task inside, into a task."""
    if "annotations" in fields or not fields.keys() >= {"result", "task", "completed_by"}:
        return fields
    task = fields["task"]
    return (task if isinstance(task, dict) else {"id": task}) | {"annotations": [fields]}


class Tasks(Reader):
    """Tasks, each with its annotations."""

    is_export = has_own_ids = True

    def __init__(self, source: JsonFile, options: Options, *, is_storage: bool) -> None:
        super().__init__()
        self.source, self.options, self.unit = source, options, source.unit
        self._marked = 0
        self._questions = self._find_questions()
        if is_storage:  # a file is one annotation, and one that marks nothing shows no question
            self.shared = self._questions
        self.scales = scales_of(reading_for(options, self._questions), options.label)
        first = as_task(next(source.good_records(), {})).get("data")
        check_sides(source.name, options, self._questions, first if isinstance(first, dict) else {})

    def describe(self) -> list[str]:
        """Say how the file is read."""
        lines = [
            "a Label Studio export, as JSON",
            "item = the task's id; worker = completed_by; each question is a view",
        ]
        if self._marked:
            lines.append(
                f"{self._marked:,} answers are marked as ground truth, as Label Studio marks all "
                "that are imported: gold where a task's agree, unless you give --no-ground-truth"
            )
        return lines

    def rows(self) -> Iterator[Row]:
        """Start a pass over the file."""
        chosen, reading = self.options.label, reading_for(self.options, self._questions)
        if unknown := [name for name in chosen if name not in self._questions]:
            raise BadFile(f"{self.source.name} has no question {unknown[0]!r} for --label")
        self._marked, self.notes = 0, reading.notes
        for place, task in self.source.records():
            self.notes.place = place
            found = [task] if isinstance(task, BadEvent) else task_events(as_task(task), reading)
            for event in found:
                if chosen and isinstance(event, Label | Gold) and event.view not in chosen:
                    continue
                if chosen and isinstance(event, Item):
                    event = replace(event, views=tuple(v for v in event.views if v in chosen))
                self._marked += isinstance(event, Gold) and event.label is not None
                if not (isinstance(event, DeclareView) or getattr(event, "views", None) == ()):
                    yield place, event
        self.doubts = several_choices(reading.several.intersection(chosen or self._questions))
        self.notes.left_out.update(left_out(reading))

    def _find_questions(self) -> dict[str, Question]:
        questions: dict[str, Question] = {}
        for task in self.source.good_records():
            for annotation in annotations_of(as_task(task)):
                with suppress(BadEvent):
                    questions |= questions_in(parsed(annotation, Annotation).result or ())
            if len(questions) > MAX_VIEWS:
                raise BadFile(f"{self.source.name} has more than {MAX_VIEWS} questions")
        return questions


def reading_for(options: Options, questions: dict[str, Question]) -> Reading:
    """Return the reading of a file that has these questions."""
    return Reading(
        options.project or DEFAULT_PROJECT,
        questions,
        options.policy,
        ground_truth=options.ground_truth,
        sides=(options.left or SIDES[0], options.right or SIDES[1]),
        chosen=options.label,
    )


def scales_of(reading: Reading, chosen: Collection[str] = ()) -> dict[str, Scale]:
    """Return the scale of each question that needs one of its own."""
    wanted = ((view, reading.scale_of(view, q.type)) for view, q in reading.questions.items())
    return {view: scale for view, scale in wanted if scale and (not chosen or view in chosen)}


def left_out(reading: Reading) -> dict[str, int]:
    """Say what a reading had no use for."""
    hints = {"textarea": "; to read them, add --scale text"}
    return {f"results of type {k}{hints.get(k, '')}": n for k, n in reading.out_of_scope.items()}


def check_sides(
    file: str, options: Options, questions: dict[str, Question], fields: Collection[str]
) -> None:
    """Refuse pairs whose members are not known: a file does not have the interface."""
    pairs = [view for view, question in questions.items() if question.type == "pairwise"]
    is_read = any(not options.label or view in options.label for view in pairs)
    sides = options.left or SIDES[0], options.right or SIDES[1]
    if is_read and len(fields) > 1 and not set(sides) <= set(fields):
        raise BadFile(
            f"{file} does not say what {shown(pairs[0])} compares; name those two fields of a "
            f"task's data with --left and --right (found: {listed(fields)})"
        )


def several_choices(views: Collection[str]) -> list[str]:
    """Return a warning if some answers have several choices, and count as one class."""
    advice = "each set of choices counts as one class; to weigh each choice, give --scale tags"
    return [f"some answers to {listed(sorted(views))} have several choices, and {advice}"] * bool(
        views
    )


def _is_task(fields: Fields) -> bool:
    has_result = any(isinstance(one, dict) and "result" in one for one in annotations_of(fields))
    return has_result or (fields.get("annotations") == [] and "data" in fields)
