"""doccano's JSON: a file for each user or, from older versions, one with every user's marks."""

from collections.abc import Iterator, Mapping
from typing import Any

from streamer.formats.cells import cell_text
from streamer.formats.columns import can_name
from streamer.formats.json_in import Fields, JsonFile
from streamer.formats.platforms.base import Given, Platform, shaped
from streamer.formats.reading import Options

_INPUTS = ("text", "data", "filename")
_LISTS = ("label", "labels", "cats", "categories", "entities", "bbox")


class Doccano(Platform):
    """Each file lists every example, so one with no marks is one that its user did not reach."""

    kind = "a doccano export"

    def __init__(self, source: JsonFile, options: Options) -> None:
        super().__init__(source, options)
        sample = source.sample()
        self._keys = [k for k in _LISTS if any(isinstance(one.get(k), list) for one in sample)]
        self.named = "" if any(map(_has_users, sample)) else "worker"
        worker = "the file's name" if self.named else "user"
        self.roles = f"item = {options.item or 'id'}; worker = {worker}"

    @classmethod
    def fits(cls, record: Fields, source: JsonFile) -> bool:
        if "id" not in record or record.keys().isdisjoint(_INPUTS):
            return False
        if _has_users(record):
            return True
        is_alone = not (source.file and source.file.is_one_of_many) and "Comments" not in record
        has_lists = any(isinstance(record.get(key), list) for key in _LISTS)
        # doccano adds the keys that an example was imported with, whatever they are.
        has_worker = "Comments" not in record and any(can_name("worker", key) for key in record)
        return has_lists and not is_alone and not has_worker

    def item_of(self, record: Fields) -> Any:
        return record.get("id")

    def inputs_of(self, record: Fields) -> Mapping[str, object]:
        return {"text": next(filter(None, map(record.get, _INPUTS)), None)}

    def given(self, record: Fields) -> Iterator[Given]:
        if not self.named:
            by_user: dict[str, list[Fields]] = {}
            for mark in shaped(record.get("annotations"), list[Fields]):
                by_user.setdefault(repr(mark.get("user")), []).append(mark)
            for marks in by_user.values():
                classes = list(dict.fromkeys(str(m["label"]) for m in marks if "label" in m))
                value = marks if "start_offset" in marks[0] else classes
                time = marks[-1].get("updated_at")
                yield Given(marks[0].get("user"), "", self._answer(value, "", record), time)
        elif not any(map(record.get, self._keys)):
            self.notes.left_out["examples without a label"] += 1
        else:
            for key in filter(self.answers.is_wanted, self._keys):
                view = key if len(self._keys) > 1 else ""
                yield Given(self.own_name, view, self._answer(record.get(key) or [], view, record))

    def _answer(self, value: Any, view: str, record: Fields) -> str | None:
        first = value[0] if isinstance(value, list) and value else None
        if isinstance(first, list) or (isinstance(first, dict) and "start_offset" in first):
            text = cell_text(self.inputs_of(record)["text"])
            return self.answers.listed(value, view, "spans", text, is_utf16=True)
        return self.answers.any(value, view)


def _has_users(record: Fields) -> bool:
    marks = record.get("annotations")
    first = marks[0] if isinstance(marks, list) and marks else None
    return isinstance(first, dict) and first.keys() >= {"user", "label"}
