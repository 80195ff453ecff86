"""Lay out what an expert looks at: an item's link or picture, and its spans, boxes or numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from operator import itemgetter
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from streamer.core.api.outputs import ItemDetail, Vote
from streamer.core.api.shapes import Box, Span, load_objects, parse_objects
from streamer.web import wording

MAX_WORKERS = 12  # whose labels are drawn
HUES = 6
CONTEXT_CHARS = 60  # kept on each side of a span, in a long text
MAX_DOTS = 200

_PILES = 50
_HIGHEST = 5


class Source(NamedTuple):
    """An item's web address."""

    url: str
    may_show: bool  # the operator allows pictures from its host


class Piece(NamedTuple):
    """A stretch of text, and the spans that cover it."""

    text: str
    hue: int | None = None  # None outside every span
    ends: str = ""  # the classes of the spans that end with it


class Layer(NamedTuple):
    """One label's objects: a worker's, or with no worker the consensus."""

    worker: str | None
    counted: bool
    shapes: list[Any]
    pieces: Sequence[Piece] = ()


class Drawing(NamedTuple):
    """Every layer of an item, on one scale."""

    layers: list[Layer]
    hues: dict[str, int]  # by class
    width: float
    height: float = 1
    sized: bool = False  # the item gave its size, or its boxes are in percent
    in_words: bool = False  # spans count words rather than characters


class Part(NamedTuple):
    """One tag, span or box that somebody marked."""

    text: str
    chance: float | None  # None in gold or a ruling
    kept: bool  # it is in the answer


class Dots(NamedTuple):
    """Votes on a line."""

    votes: list[tuple[Vote, float, int]]  # each with its number, and its height in a pile
    least: float
    most: float


def source_of(detail: ItemDetail, image_hosts: Sequence[str] = ()) -> Source | None:
    """Return the item's url, or its name if that is one. Only http and https count."""
    url = detail.about.url if detail.about and detail.about.url else detail.item
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not parts.netloc or not url.isprintable():
        return None
    return Source(url, parts.netloc.lower() in map(str.lower, image_hosts))


def boxes_of(detail: ItemDetail) -> Drawing:
    """Return the boxes in the item's own frame, or else in one that holds them all."""
    layers, about = _layers(detail), detail.about
    boxes: list[Box] = [box for layer in layers for box in layer.shapes]
    hues = _hues(layers)
    if about and about.percent:
        return Drawing(layers, hues, 100, 100, sized=True)
    if about and about.width and about.height:
        return Drawing(layers, hues, about.width, about.height, sized=True)
    width = max([1, *(box.x + box.width for box in boxes)])
    height = max([1, *(box.y + box.height for box in boxes)])
    return Drawing(layers, hues, width * 1.05, height * 1.05)


def spans_of(detail: ItemDetail) -> Drawing:
    """Return the spans, marked in the item's text if it has one that they fit."""
    layers = _layers(detail)
    hues, text = _hues(layers), _Text.of(detail, layers)
    last = max((span.end for layer in layers for span in layer.shapes), default=1)
    if text is None:
        return Drawing(layers, hues, last)
    marked = [
        layer._replace(pieces=_pieces(text.whole, [*map(text.place, layer.shapes)], hues))
        for layer in layers
    ]
    return Drawing(marked, hues, last, in_words=bool(text.words))


def parts_of(detail: ItemDetail) -> list[Part]:
    """Return the answer's tags, spans or boxes in order, and then those that it leaves out."""
    row, scale = detail.consensus, detail.scale
    kept = parse_objects(scale, row.label) if row else []
    text = _Text.of(detail, _layers(detail)) if scale == "spans" else None
    others: list[tuple[Any, float]] = [
        (found, chance)
        for key, chance in sorted(detail.chances.items(), key=itemgetter(1))
        if (found := key if scale == "tags" else load_objects(scale, f"[{key}]")[0]) not in kept
    ]
    if scale == "boxes":  # a box that is kept may have moved a little, and is among the likeliest
        others = others[: max(len(detail.chances) - len(kept), 0)]
    sure = zip_longest(kept, row.object_confidences if row else ())
    return [
        Part(wording.shape(found, text.under(found) if text else ""), chance, place < len(kept))
        for place, (found, chance) in enumerate((*sure, *others[::-1]))
    ]


def dots_of(detail: ItemDetail) -> Dots | None:
    """Return the votes on a number, if they differ. Equal votes are piled up."""
    row = detail.consensus
    if detail.scale != "numeric" or row is None or row.low is None or row.high is None:
        return None
    values = [float(vote.label) for vote in detail.votes[:MAX_DOTS]]
    least, most = min(row.low, *values, float(row.label)), max(row.high, *values, float(row.label))
    if not values or least == most:
        return None
    piles, dots = Counter[int](), []
    for vote, value in zip(detail.votes, values, strict=False):
        pile = round((value - least) / (most - least) * _PILES)
        dots.append((vote, value, min(piles[pile], _HIGHEST)))
        piles[pile] += 1
    return Dots(dots, least, most)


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


def _layers(detail: ItemDetail) -> list[Layer]:
    labels = [(None, True, detail.consensus.label)] if detail.consensus else []
    votes = [(vote.worker, vote.counted, vote.label) for vote in detail.votes[:MAX_WORKERS]]
    return [
        Layer(worker, counted, parse_objects(detail.scale, label))
        for worker, counted, label in (*labels, *votes)
    ]


def _hues(layers: Sequence[Layer]) -> dict[str, int]:
    classes = Counter(shape.label for layer in layers for shape in layer.shapes)
    return {name: place % HUES for place, (name, _) in enumerate(classes.most_common())}


def _split_words(spans: Sequence[Span], text: str) -> bool:
    """Say whether the spans, read as characters, mostly begin or end inside a word."""

    def is_inside(edge: int) -> bool:
        return 0 < edge < len(text) and text[edge - 1 : edge + 1].isalnum()

    return 2 * sum(is_inside(span.start) or is_inside(span.end) for span in spans) > len(spans)


def _pieces(text: str, spans: Sequence[Span], hues: dict[str, int]) -> list[Piece]:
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
            pieces.append(Piece(part, hues[covering[-1].label], ends.strip()))
        elif len(part) > 3 * CONTEXT_CHARS:
            pieces.append(Piece(f"{part[:CONTEXT_CHARS]} … {part[-CONTEXT_CHARS:]}"))
        else:
            pieces.append(Piece(part))
    return pieces
