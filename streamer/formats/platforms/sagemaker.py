"""SageMaker Ground Truth's worker responses: a file for each item."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from streamer.formats.answers import form_size
from streamer.formats.json_in import Fields, JsonFile
from streamer.formats.platforms.base import Given, Platform, shaped

_FOLDER = "worker-response"


class _Answer(Struct, rename="camel"):
    worker_id: str
    answer_content: Any
    submission_time: Any = None
    time_spent_in_seconds: Any = None


class SageMaker(Platform):
    """A job keeps them as JOB/annotations/worker-response/iteration-1/ITEM/TIME.json."""

    kind = "SageMaker Ground Truth's worker responses"
    roles = "item = the file's folder or name; worker = workerId; each field is a view"
    has_comments = has_hidden_fields = True

    @classmethod
    def fits(cls, record: Fields, source: JsonFile) -> bool:
        answers = record.get("answers")
        if answers == []:  # the task expired
            return len(record) == 1
        return (
            isinstance(answers, list)
            and isinstance(answers[0], dict)
            and "answerContent" in answers[0]
        )

    def item_of(self, record: Fields) -> str:
        steps = self.source.file.steps if self.source.file else ()
        if len(steps) > 2 and steps[-3].startswith("iteration-"):
            job, is_one_of_several, _ = self.own_name.partition(f"/annotations/{_FOLDER}/")
            return f"{job}/{steps[-2]}" if is_one_of_several else steps[-2]
        # Where files were joined into one, only their place tells the items apart.
        place = self.notes.place
        return self.own_name if place == 1 else f"{self.own_name}/{place}"

    def size_of(self, record: Fields) -> object:
        forms = (own.answer_content for own in shaped(record.get("answers"), list[_Answer]))
        return next(filter(None, map(form_size, forms)), None)

    def given(self, record: Fields) -> Iterator[Given]:
        for own in shaped(record.get("answers"), list[_Answer]):
            when = own.submission_time, own.time_spent_in_seconds
            for view, answer in self.answers.of_form(own.answer_content).items():
                yield Given(own.worker_id, view, answer, *when)
