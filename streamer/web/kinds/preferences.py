"""Pairs and rankings."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from streamer.core.api.outputs import ItemDetail
from streamer.web import wording
from streamer.web.kinds.base import Display, Option, in_force


class _Compared(Display):
    """An answer that compares things, each of which may have a text."""

    template = "kinds/preferences.html"
    is_ranked = True

    def members(self, detail: ItemDetail) -> dict[str, str]:
        """Return the text of each thing that is compared, by its name; empty if it has none."""
        raise NotImplementedError


class PairDisplay(_Compared):
    """The better of two."""

    def members(self, detail: ItemDetail) -> dict[str, str]:
        about = detail.about
        if about is None:
            return dict.fromkeys(detail.pair or (), "")
        names = (about.left, about.right) if about.left else detail.pair or ()
        texts = zip(names, (about.left_text, about.right_text), strict=False)
        return {name: about.texts.get(name, text) for name, text in texts}

    def options(self, detail: ItemDetail, classes: Sequence[str]) -> list[Option]:
        votes, chosen = Counter(vote.label for vote in detail.votes), in_force(detail)
        labels = [*self.members(detail), "tie"]
        return [Option(label, label, votes[label], label == chosen) for label in labels]


class RankingDisplay(_Compared):
    """A few things in order, best first, with ties."""

    pick = "order"

    def brief(self, label: str) -> str:
        places = (" = ".join(map(wording.name, tied)) for tied in _places(label))
        return " > ".join(places) or label

    def members(self, detail: ItemDetail) -> dict[str, str]:
        """They come by name, which says nothing of what the crowd thinks."""
        texts = detail.about.texts if detail.about else {}
        labels = {in_force(detail) or "", *(vote.label for vote in detail.votes)}
        names = {name for label in labels for tied in _places(label) for name in tied}
        return {name: texts.get(name, "") for name in sorted(names or texts)}

    def options(self, detail: ItemDetail, classes: Sequence[str]) -> list[Option]:
        return [Option(name, name, 0, False) for name in self.members(detail)]


def _places(label: str) -> list[list[str]]:
    try:
        places = msgspec.json.decode(label, type=list[str | list[str]])
    except msgspec.DecodeError:
        return []
    return [[place] if isinstance(place, str) else place for place in places]
