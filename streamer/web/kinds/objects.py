"""Tags, spans and boxes, and how they are drawn."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from operator import itemgetter
from typing import Any, NamedTuple

from streamer.core.api.fields import NOTHING, BadEvent
from streamer.core.api.outputs import ItemDetail
from streamer.core.api.shapes import Box, Span, load_objects, parse_objects
from streamer.web import wording
from streamer.web.kinds.base import HUES, Display, Option, in_force
from streamer.web.kinds.classes import class_options

CONTEXT_CHARS = 60  # kept on each side of a span, in a long text

_LISTED = 6
_PLACED = 3  # more spans than this are only counted
_OFFERED = 9  # drawings that an expert can pick


class CoveredText(NamedTuple):
    """A stretch of text, and the spans that cover it."""

    text: str
    hue: int | None = None  # None outside every span
    ends: str = ""  # the classes of the spans that end with it


class Layer(NamedTuple):
    """One label's objects: a worker's, or with no worker the consensus."""

    worker: str | None
    counted: bool
    shapes: list[Any]
    pieces: Sequence[CoveredText] = ()


class Drawing(NamedTuple):
    """Every layer of an item, on one scale."""

    layers: list[Layer]
    hues: dict[str, int]  # by class
    width: float
    height: float = 1
    sized: bool = False  # the item gave its size, or its boxes are in percent
    in_words: bool = False  # spans count words rather than characters


class MarkedObject(NamedTuple):
    """One tag, span or box that somebody marked."""

    text: str
    chance: float | None  # None in gold or a ruling
    kept: bool  # it is in the answer


class _Objects(Display):
    """A label that is a set."""

    scale: str
    has_parts = True
    accuracy_means = "their labels' mean F1, "

    def brief(self, label: str) -> str:
        try:
            parts = self._listed(parse_objects(self.scale, label))
        except BadEvent:
            return label
        more = f" and {len(parts) - _LISTED:,} more" if len(parts) > _LISTED else ""
        return ", ".join(parts[:_LISTED]) + more or "nothing"

    def parts(self, detail: ItemDetail) -> list[MarkedObject]:
        """Return the answer's objects in order, and then those that it leaves out."""
        row = detail.consensus
        kept = parse_objects(self.scale, row.label) if row else []
        sure = zip_longest(kept, row.object_confidences if row else ())
        found = [*sure, *self._left_out(detail, kept)[::-1]]
        texts = self._spelled(detail, [shape for shape, _ in found])
        return [
            MarkedObject(texts[at], chance, at < len(kept)) for at, (_, chance) in enumerate(found)
        ]

    def _listed(self, shapes: list[Any]) -> list[str]:
        return shapes

    def _spelled(self, detail: ItemDetail, shapes: list[Any]) -> list[str]:
        return list(map(wording.name, shapes))

    def _left_out(self, detail: ItemDetail, kept: list[Any]) -> list[tuple[Any, float]]:
        """Return what only some marked, the least likely first."""
        chances = sorted(detail.chances.items(), key=itemgetter(1))
        return [(found, p) for key, p in chances if (found := self._read(key)) not in kept]

    def _read(self, key: str) -> Any:
        return key


class TagDisplay(_Objects):
    """Any number of classes."""

    scale = "tags"
    template = "kinds/tags.html"
    pick = "many"
    field_title = "Another tag"
    has_classes = True

    def options(self, detail: ItemDetail, classes: Sequence[str]) -> list[Option]:
        votes = Counter(tag for vote in detail.votes for tag in parse_objects("tags", vote.label))
        return class_options(classes, votes, parse_objects("tags", in_force(detail) or NOTHING))


class _Drawn(_Objects):
    """Objects that have a place."""

    noun: str
    can_be_blind = False
    most_drawn = 12  # workers

    def options(self, detail: ItemDetail, classes: Sequence[str]) -> list[Option]:
        """Each goes by the name that its drawing has."""
        votes, chosen = Counter(vote.label for vote in detail.votes), in_force(detail)
        names = {vote.label: f"As {vote.worker}" for vote in reversed(detail.votes)}
        names[NOTHING] = "nothing"
        if detail.consensus:
            names[detail.consensus.label] = "The consensus"
        likely = [*filter(None, [chosen]), *(label for label, _ in votes.most_common())]
        return [
            Option(label, names.get(label) or self.brief(label), votes[label], label == chosen)
            for label in dict.fromkeys([*likely[:_OFFERED], NOTHING])
        ]

    def _listed(self, shapes: list[Any]) -> list[str]:
        classes = Counter(each.label for each in shapes).most_common()
        return [f"{n:,} {name}" if name else wording.counted(n, self.noun) for name, n in classes]

    def _read(self, key: str) -> Any:
        return load_objects(self.scale, f"[{key}]")[0]

    def _layers(self, detail: ItemDetail) -> list[Layer]:
        labels = [(None, True, detail.consensus.label)] if detail.consensus else []
        votes = [(v.worker, v.counted, v.label) for v in detail.votes[: self.most_drawn]]
        return [
            Layer(worker, counted, parse_objects(self.scale, label))
            for worker, counted, label in (*labels, *votes)
        ]


class SpanDisplay(_Drawn):
    """Stretches of a text."""

    scale, noun = "spans", "span"
    template = "kinds/spans.html"
    field_title = "Other spans, as JSON"

    def drawing(self, detail: ItemDetail) -> Drawing:
        """Return the spans, marked in the item's text if it has one that they fit."""
        layers = self._layers(detail)
        hues, text = _hues(layers), _Text.of(detail, layers)
        last = max((span.end for layer in layers for span in layer.shapes), default=1)
        if text is None:
            return Drawing(layers, hues, last)
        marked = [
            layer._replace(pieces=_pieces(text.whole, [*map(text.place, layer.shapes)], hues))
            for layer in layers
        ]
        return Drawing(marked, hues, last, in_words=bool(text.words))

    def _listed(self, shapes: list[Any]) -> list[str]:
        return super()._listed(shapes) if len(shapes) > _PLACED else list(map(_span_text, shapes))

    def _spelled(self, detail: ItemDetail, shapes: list[Any]) -> list[str]:
        text = _Text.of(detail, self._layers(detail))
        return [_span_text(span, text.under(span) if text else "") for span in shapes]


class BoxDisplay(_Drawn):
    """Rectangles on a picture."""

    scale, noun = "boxes", "box"
    template = "kinds/boxes.html"
    field_title = "Other boxes, as JSON"
    shows_picture = True

    def drawing(self, detail: ItemDetail) -> Drawing:
        """Return the boxes in the item's own frame, or else in one that holds them all."""
        layers, about = self._layers(detail), detail.about
        boxes: list[Box] = [box for layer in layers for box in layer.shapes]
        hues = _hues(layers)
        if about and about.percent:
            return Drawing(layers, hues, 100, 100, sized=True)
        if about and about.width and about.height:
            return Drawing(layers, hues, about.width, about.height, sized=True)
        width = max([1, *(box.x + box.width for box in boxes)])
        height = max([1, *(box.y + box.height for box in boxes)])
        return Drawing(layers, hues, width * 1.05, height * 1.05)

    def _spelled(self, detail: ItemDetail, shapes: list[Any]) -> list[str]:
        return list(map(_box_text, shapes))

    def _left_out(self, detail: ItemDetail, kept: list[Any]) -> list[tuple[Any, float]]:
        # A box that is kept may have moved a little, and is among the likeliest.
        return super()._left_out(detail, kept)[: max(len(detail.chances) - len(kept), 0)]


def _span_text(span: Span, covered: str = "") -> str:
    place = f"“{covered}”" if covered else f"{span.start}\N{EN DASH}{span.end}"
    return f"{span.label} {place}".strip()


def _box_text(box: Box) -> str:
    x, y, width, height = map(wording.number, (box.x, box.y, box.width, box.height))
    return f"{box.label} {width} \N{MULTIPLICATION SIGN} {height} at ({x}, {y})".strip()


class _Text(NamedTuple):
    """An item's text, and where each word is if the spans count words."""

    whole: str
    words: Sequence[tuple[int, int]]

    @classmethod
    def of(cls, detail: ItemDetail, layers: Sequence[Layer]) -> "_Text | None":
        spans: list[Span] = [span for layer in layers for span in layer.shapes]
        text = detail.about.text if detail.about else ""
        last = max((span.end for span in spans), default=1)
        if last > len(text):
            return None
        words = [found.span() for found in re.finditer(r"\S+", text)]
        return cls(text, words if last <= len(words) and _split_words(spans, text) else ())

    def place(self, span: Span) -> Span:
        if not self.words or span.end > len(self.words):
            return span
        return Span(self.words[span.start][0], self.words[span.end - 1][1], span.label)

    def under(self, span: Span) -> str:
        placed = self.place(span)
        covered = self.whole[placed.start : placed.end]
        return covered if len(covered) <= CONTEXT_CHARS else covered[:CONTEXT_CHARS] + "…"


def _hues(layers: Sequence[Layer]) -> dict[str, int]:
    classes = Counter(shape.label for layer in layers for shape in layer.shapes)
    return {name: place % HUES for place, (name, _) in enumerate(classes.most_common())}


def _split_words(spans: Sequence[Span], text: str) -> bool:
    """Say whether the spans, read as characters, mostly begin or end inside a word."""

    def is_inside(edge: int) -> bool:
        return 0 < edge < len(text) and text[edge - 1 : edge + 1].isalnum()

    return 2 * sum(is_inside(span.start) or is_inside(span.end) for span in spans) > len(spans)


def _pieces(text: str, spans: Sequence[Span], hues: dict[str, int]) -> list[CoveredText]:
    edges = sorted({0, len(text), *(edge for span in spans for edge in (span.start, span.end))})
    waiting, covering = sorted(spans, reverse=True), list[Span]()
    pieces = []
    for start, end in pairwise(edges):
        covering = [span for span in covering if span.end > start]
        while waiting and waiting[-1].start <= start:
            covering.append(waiting.pop())
        part = text[start:end]
        if covering:
            ends = " ".join(span.label for span in covering if span.end == end)
            pieces.append(CoveredText(part, hues[covering[-1].label], ends.strip()))
        elif len(part) > 3 * CONTEXT_CHARS:
            pieces.append(CoveredText(f"{part[:CONTEXT_CHARS]} … {part[-CONTEXT_CHARS:]}"))
        else:
            pieces.append(CoveredText(part))
    return pieces
