"""What the page needs to know of a kind of label."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from streamer.core.api.outputs import Consensus, ItemDetail
from streamer.web import wording

HUES = 6  # in static/page.css


class Option(NamedTuple):
    """One button on the Review screen."""

    label: str
    text: str
    votes: int
    chosen: bool  # it is the answer in force, or a part of it


class Display:
    """A kind of label, with what most kinds do.

    Its `template` may define three macros, each given an ItemDetail: `subject`, what there is to
    judge; `votes`, a drawing of them; and `answer`, what stands under the consensus.
    """

    template: str
    pick: Literal["one", "many", "order"] = "one"  # how an expert's buttons make an answer
    field: Literal["line", "number", "text"] = "line"  # where any other answer is typed
    field_title = ""  # empty if there can be no other
    has_classes = False  # which a policy may declare, and so close
    has_parts = False  # an answer can be partly right
    is_ranked = False  # its answers compare things, which then have a ranking
    shows_picture = False  # its template draws the item's picture
    links_to_sound = False  # an item's url is a recording, unless its ending says otherwise
    can_be_blind = True  # an expert can give the same answer without seeing the votes
    accuracy_means = ""
    interval_means = ""

    def brief(self, label: str) -> str:
        """Spell a label in a few words."""
        return wording.name(label)

    def estimate(self, row: Consensus) -> str:
        """Spell a consensus that is no known answer."""
        return self.brief(row.label)

    def interval(self, row: Consensus) -> str:
        """Spell what stands in brackets after such a consensus, if anything."""
        return ""

    def tone(self, place: int, count: int) -> str:
        """Return the style that colours one of so many classes."""
        return f"hue{place % HUES}"

    def options(self, detail: ItemDetail, classes: Sequence[str]) -> list[Option]:
        """Return the answers that get a button, given the view's classes."""
        return []


def in_force(detail: ItemDetail) -> str | None:
    """Return the answer that an expert is asked to confirm."""
    if detail.gold is not None and not detail.ruling:
        return detail.gold
    return detail.consensus.label if detail.consensus else None
