"""How each kind of label is shown. Nothing else in the API or the page asks for a scale."""

from streamer.web.kinds.base import Kind
from streamer.web.kinds.classes import Classes, Grades
from streamer.web.kinds.numbers import Numbers
from streamer.web.kinds.objects import Boxes, Spans, Tags
from streamer.web.kinds.preferences import Pairs, Rankings
from streamer.web.kinds.text import Text

_KINDS: dict[str, Kind] = {
    "nominal": Classes(),
    "ordinal": Grades(),
    "numeric": Numbers(),
    "tags": Tags(),
    "spans": Spans(),
    "boxes": Boxes(),
    "pair": Pairs(),
    "ranking": Rankings(),
    "text": Text(),
}


def kind_of(scale: str) -> Kind:
    """Return how labels on a scale are shown."""
    return _KINDS[scale]
