"""brat's standoff format: a folder for each worker, with NAME.ann beside NAME.txt."""

import re
from collections.abc import Iterator

from streamer.core.api.events import DEFAULT_PROJECT, Label
from streamer.core.api.fields import BadEvent, label_of, shown
from streamer.formats.inputs import item_event
from streamer.formats.objects import aligned
from streamer.formats.reading import BadFile, Options, Reader, Row
from streamer.formats.source import Source

_SPAN = re.compile(r"T\S*\s+(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\s(.*))?")
_OTHERS = {"R": "relations", "*": "relations", "E": "events", "A": "attributes", "M": "attributes"}
_OTHERS |= {"N": "normalisations", "#": "notes"}


class Brat(Reader):
    """A file is one label. One with no spans is the answer "nothing here"."""

    is_export = True

    def __init__(self, source: Source, options: Options) -> None:
        super().__init__()
        self._source, self._project = source, options.project or DEFAULT_PROJECT
        self.named, self.scales[""] = "worker", "spans"
        self._worker, _, self._item = source.own_name.partition("/")
        if not self._item:  # the files share their name, or else their folder
            self._item = source.steps[-1]
            self._worker = (
                "".join(source.steps[-2:-1]) if self._worker == self._item else self._worker
            )
        try:
            assert source.document
            self._text = source.document.read_bytes().decode(options.encoding or "utf-8", "replace")
        except OSError:
            raise BadFile(f"{source.name} has no .txt file of the same name beside it") from None
        self.shared = {self._item: hash(self._text.rstrip())}

    def describe(self) -> list[str]:
        return ["brat's annotations", "item = the file's name; worker = its folder"]

    def rows(self) -> Iterator[Row]:
        self.notes.clear()
        if self.shared and self.shared[self._item] != hash(self._text.rstrip()):
            raise BadFile(
                f"{self._source.name} is about another text than a file of that name in another "
                "folder; give each worker a folder, with the same texts under the same names"
            )
        spans: list[dict[str, object]] = []
        with self._source.text() as lines:
            for self.notes.place, line in enumerate(lines, 1):
                if span := _SPAN.fullmatch(line := line.strip("\ufeff\r\n")):
                    spans += self._spans(*span.groups(""))
                elif line[:1] in _OTHERS:
                    self.notes.left_out[_OTHERS[line[0]]] += 1
                elif line.strip():
                    yield self.notes.place, BadEvent(f"{shown(line)} is none of brat's annotations")
        try:
            about = item_event(self._item, {"text": self._text}, self._project, [""], marked="text")
            label = Label(self._item, self._worker, label_of("label", spans), project=self._project)
            yield from ((1, event) for event in (about, label) if event)
        except BadEvent as error:
            yield 1, error

    def _spans(self, name: str, offsets: str, quote: str) -> Iterator[dict[str, object]]:
        """Each piece of a discontinuous span is a span."""
        pieces = offsets.split(";")
        for piece in pieces:
            start, end = map(int, piece.split())
            start, end = aligned(start, end, self._text, "" if pieces[1:] else quote, self.notes)
            yield {"start": start, "end": end, "label": name}
