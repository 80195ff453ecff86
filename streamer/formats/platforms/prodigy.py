"""Prodigy's `db-out`: a record for each answer."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct, field

from streamer.core.api.fields import BadEvent, shown
from streamer.formats.cells import cell_text
from streamer.formats.json_in import Fields, JsonFile
from streamer.formats.platforms.base import Given, Platform, shaped
from streamer.formats.reading import Options

_MANUAL = {"ner_manual": "spans", "spans_manual": "spans", "pos_manual": "spans"}
_MANUAL |= {"image_manual": "boxes"}
_YES_OR_NO = {"classification", "text", "ner", "spans", "pos", "dep", "image", "audio", "html"}
_YES_OR_NO |= {"compare", "diff", "blocks", "review", ""}


class _Task(Struct):
    answer: str = "accept"
    interface: str = field(default="", name="_view_id")
    accept: list[Any] | None = None
    options: list[dict[str, Any]] | None = None
    spans: list[dict[str, Any]] | None = None
    tokens: list[Any] | None = None
    label: Any = None
    config: dict[str, Any] | None = None

    def kinds(self) -> list[str]:
        """Say what was asked: a choice, spans, boxes, or else only whether to accept."""
        kinds = ["choice"] if self.options or self.accept else []
        if self.interface in _MANUAL:
            kinds.append(_MANUAL[self.interface])
        elif self.interface in ("blocks", "review", "") and self.label is None:
            if any("points" in span for span in self.spans or ()):
                kinds.append("boxes")
            elif self.tokens:
                kinds.append("spans")
        return kinds or ["answer"]


class Prodigy(Platform):
    """`answer` is the label only where nothing else was asked; elsewhere it may make a skip."""

    kind = "a Prodigy export"

    def __init__(self, source: JsonFile, options: Options) -> None:
        super().__init__(source, options)
        self._kinds: set[str] = set()
        # Shuffled options change a task's hash, so its input's is the better name, if it is enough.
        self._hash = "_input_hash"
        questions: dict[str, int] = {}
        for record in source.good_records():
            with suppress(BadEvent):
                task = shaped(record, _Task)
                self._kinds.update(task.kinds())
                own = hash(
                    (repr(task.label), *sorted(repr(o.get("id")) for o in task.options or ()))
                )
                is_new = questions.setdefault(repr(record.get("_input_hash")), own) != own
                if is_new or "_input_hash" not in record or task.kinds() == ["answer"]:
                    self._hash = "_task_hash"
        found = ", ".join(options.label or sorted(self._kinds)).replace("choice", "accept")
        worker = options.worker or "_annotator_id, _session_id or the file's name"
        self.roles = f"item = {options.item or self._hash}; worker = {worker}; label = {found}"

    @classmethod
    def fits(cls, record: Fields, source: JsonFile) -> bool:
        return "answer" in record and ("_task_hash" in record or "_input_hash" in record)

    def item_of(self, record: Fields) -> Any:
        return record.get(self._hash)

    def inputs_of(self, record: Fields) -> Mapping[str, object]:
        return {key: record.get(key) for key in ("text", "image", "audio", "video")}

    def given(self, record: Fields) -> Iterator[Given]:
        task, named = shaped(record, _Task), self.options.label
        worker = record.get("_annotator_id") or record.get("_session_id") or self.own_name
        worker = record.get(self.options.worker) if self.options.worker else worker
        for kind in named or task.kinds():
            view = kind if len(named or self._kinds) > 1 else ""
            self.answers.is_wanted(kind)
            if kind == "answer":
                answer = self._verdict(task, record)
            else:
                answer = self._answer(task, record, kind, view) if task.answer == "accept" else None
            yield Given(worker, view, answer, record.get("_timestamp"))

    def _verdict(self, task: _Task, record: Fields) -> str | None:
        is_yes_or_no = task.interface in _YES_OR_NO and "user_input" not in record
        if not (is_yes_or_no or self.options.label):
            raise BadEvent(
                f"the interface {shown(task.interface)} gives no class, spans or boxes; "
                "name the key of its answer with --label"
            )
        return None if task.answer == "ignore" else task.answer

    def _answer(self, task: _Task, record: Fields, kind: str, view: str) -> str | None:
        spans = task.spans or []
        if kind in ("choice", "accept"):
            if (task.config or {}).get("choice_style") == "multiple":
                return self.answers.listed(task.accept or [], view, "tags")
            return self.answers.any(task.accept or [], view)
        if kind == "spans":
            return self.answers.listed(spans, view, "spans", cell_text(record.get("text")))
        if kind != "boxes":
            return self.answers.any(record.get(kind), view)
        if any(span.get("type", "rect") != "rect" for span in spans):
            raise BadEvent("the image has a polygon or a freehand shape; only boxes are read")
        return self.answers.listed(list(map(_with_sides, spans)), view, "boxes")


def _with_sides(box: Fields) -> Fields:
    """Older versions give only a box's corners."""
    if "width" in box:
        return box
    corners = shaped(box.get("points"), list[tuple[float, float]]) or [(0.0, 0.0)]
    (x, *_, right), (y, *_, bottom) = (sorted(axis * 2) for axis in zip(*corners, strict=True))
    return box | {"x": x, "y": y, "width": right - x, "height": bottom - y}
