"""How each kind of label is shown. Nothing else in the API or the page asks for a scale."""

from streamer.web.kinds.base import Display
from streamer.web.kinds.classes import ClassDisplay, GradeDisplay
from streamer.web.kinds.numbers import NumberDisplay
from streamer.web.kinds.objects import BoxDisplay, SpanDisplay, TagDisplay
from streamer.web.kinds.preferences import PairDisplay, RankingDisplay
from streamer.web.kinds.text import Text

_KINDS: dict[str, Display] = {
    "nominal": ClassDisplay(),
    "ordinal": GradeDisplay(),
    "numeric": NumberDisplay(),
    "tags": TagDisplay(),
    "spans": SpanDisplay(),
    "boxes": BoxDisplay(),
    "pair": PairDisplay(),
    "ranking": RankingDisplay(),
    "text": Text(),
}


def kind_of(scale: str) -> Display:
    """Return how labels on a scale are shown."""
    return _KINDS[scale]
