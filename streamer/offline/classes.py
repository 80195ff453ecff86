"""Check a file's answers by the policy, and warn of those probably not meant as spelled."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from streamer.core.api.events import Gold, Ruling
from streamer.core.api.fields import NOTHING, as_one_class, as_spelled, in_view, shown
from streamer.core.api.limits import MAX_CLASSES, MAX_VIEWS
from streamer.core.api.policy import Policy
from streamer.core.api.shapes import OBJECT_SCALES, parse_objects
from streamer.core.kinds.classes.codebook import ClassBook
from streamer.core.kinds.codebook import Codebook
from streamer.core.kinds.numbers.codebook import NumberBook
from streamer.core.ledger.entries import RawLabel
from streamer.formats.lists import JOINTS
from streamer.formats.reading import listed
from streamer.offline.names import differing

# Not through the registry, which loads the engine: `send` has no use for that.
_BOOKS: dict[str, type[Codebook]] = {
    "nominal": ClassBook,
    "ordinal": ClassBook,
    "numeric": NumberBook,
}
_MAYBE_MISSING = ("NA", "N/A", "n/a", "None")
_MANY_NUMBERS = 12
_TELLING_ANSWERS = 1_000  # past this, the classes are many whatever their share
_WARNINGS_PER_VIEW = 5


class SeenClasses:
    """The classes seen in each view, in labels, gold and truth alike.

    The engine never sees the truth, nor a label that a backtest drops, so all are checked here.
    """

    def __init__(self, policy: Policy | None) -> None:
        self.policy = policy or Policy()
        self._seen: dict[str, dict[str, bool]] = {}  # for each class, whether a worker gave it
        self._books: dict[str, Codebook] = {}
        self._ruled: set[tuple[str, str]] = set()  # classes first seen in a ruling
        self.answers: Counter[str] = Counter()  # by view, among the first labels

    def follow(self, policy: Policy) -> None:
        """Check what comes next by another policy."""
        if policy != self.policy:
            self.policy, self._seen, self._books = policy, {}, {}

    def add(self, view: str, label: str | None, *, is_vote: bool = True) -> None:
        """Note an answer, or raise BadEvent if the view's scale or classes rule it out."""
        seen, scale = self._seen.get(view, {}), self.policy.scale_of(view)
        if label is None or label == NOTHING or scale not in (*_BOOKS, *OBJECT_SCALES):
            return
        if scale in OBJECT_SCALES:
            names = [getattr(each, "label", each) for each in parse_objects(scale, label)]
        else:
            label = as_one_class(label)
            names = [self.policy.merge.classes.get(label, label)]
            if names[0] not in seen:
                book = self._books.get(view) or _BOOKS[scale].for_view(self.policy, view)
                book.read(RawLabel(names[0]))
                if len(self._books) <= MAX_VIEWS:
                    self._books[view] = book
        # Past the engine's limits there is no need to remember.
        if len(seen) <= MAX_CLASSES and (seen or len(self._seen) <= MAX_VIEWS):
            self._seen[view] = seen
            for name in names:
                seen[name] = is_vote or seen.get(name, False)

    def add_known(self, known: Gold | Ruling) -> None:
        """Note a known answer. The engine forgives a ruling its case and outer spaces."""
        view, label = known.view, known.label
        if label and isinstance(known, Ruling) and label not in self._seen.get(view, ()):
            label = as_spelled(label, self.policy.classes_of(view))
            self._ruled.add((view, label))
        self.add(view, label, is_vote=False)

    def warnings(self) -> Iterator[str]:
        """Yield a sentence for each doubt."""
        for names in _look_alikes(self._seen):
            yield f"the views {listed(map(shown, names))} look alike, and count as different views"
        yield from self.free_text()
        for view in self._seen:
            if self.policy.scale_of(view) != "numeric" and not self._is_text(view):
                yield from self._doubts_of(view)

    def free_text(self) -> Iterator[str]:
        """Yield a sentence for each view whose classes are mostly distinct sentences."""
        for view in filter(self._is_text, self._seen):
            yield (
                f"the answers{in_view(view)} are mostly different sentences, and count as "
                "unrelated classes; if they are transcripts or other free text, add --scale text"
            )

    def _is_text(self, view: str) -> bool:
        seen, answers = self._seen[view], min(self.answers[view], _TELLING_ANSWERS)
        sentences = sum(len(name.split()) > 2 or len(name) > 40 for name in seen)
        is_open = self.policy.scale_of(view) == "nominal" and not self.policy.classes_of(view)
        return is_open and 2 * sentences > max(answers, len(seen), 4)

    def _doubts_of(self, view: str) -> Iterator[str]:
        seen, scale, where = self._seen[view], self.policy.scale_of(view), in_view(view)
        given = {name for name, is_voted in seen.items() if is_voted}
        forgiven = {n for v, n in self._ruled if v == view and as_spelled(n, given) != n}
        declared = self.policy.classes_of(view)
        alike = _look_alikes(name for name in seen if name not in forgiven)
        are_amounts = len(seen) > _MANY_NUMBERS and all(
            isinstance(essence(name), float) for name in seen
        )
        for names in () if are_amounts else alike:
            if scale == "nominal" or not isinstance(essence(names[0]), float):  # "3.0" is grade 3
                yield (
                    f"{differing(names)}{where}, and count as different classes; "
                    "if they are one, list them under [merge.classes] in the policy"
                )
        voted = set(map(essence, given))
        unseen = [name for name in seen if essence(name) not in voted and name not in declared]
        if voted and unseen:
            names_unseen = listed(map(shown, unseen))
            yield f"nobody gave the class {names_unseen}{where}, which only a known answer has"
        for name in _MAYBE_MISSING:
            if name in seen and name not in declared:
                yield f"{name!r}{where} is a class; if it means no answer, add --skip {name}"
        if scale != "nominal":
            return
        if are_amounts:
            yield (
                f"the numbers{where} count as {len(seen):,} unrelated classes; "
                "if they are amounts, add --scale numeric"
            )
        for joint, names in islice(_reordered(seen), 1):
            yield (
                f"{listed(map(shown, names))}{where} count as different classes; if {joint!r} "
                f"joins several choices, add --split {joint!r}, or --scale tags"
            )


def _reordered(names: Collection[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield classes that are the same parts in another order, with what joins the parts."""
    for joint in JOINTS:
        alike: dict[frozenset[str], list[str]] = {}
        for name in names:
            if joint in name.strip() and not name.replace(joint, "").isdigit():
                alike.setdefault(frozenset(map(str.strip, name.split(joint))), []).append(name)
        yield from ((joint, group) for group in alike.values() if len(group) > 1)


def _look_alikes(names: Iterable[str]) -> list[list[str]]:
    alike: dict[str | float, list[str]] = {}
    for name in names:
        alike.setdefault(essence(name), []).append(name)
    return [group for group in alike.values() if len(group) > 1][:_WARNINGS_PER_VIEW]


def essence(name: str) -> str | float:
    """Return what two spellings of one class have in common."""
    plain = unicodedata.normalize("NFKC", name)
    try:
        return float(plain)
    except ValueError:
        return "".join(filter(str.isprintable, "".join(plain.split()))).casefold()
