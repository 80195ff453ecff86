"""Check a file's answers by the policy, and warn of those probably not meant as spelled."""

import unicodedata
from collections.abc import Iterable, Iterator

from streamer.core.api.fields import shown
from streamer.core.api.limits import MAX_CLASSES, MAX_VIEWS
from streamer.core.api.policy import Policy
from streamer.core.kinds.codebook import Codebook
from streamer.formats.reading import listed

_MAYBE_MISSING = ("NA", "N/A", "n/a", "None")
_MANY_NUMBERS = 12
_WARNINGS_PER_VIEW = 5


class Classes:
    """The classes seen in each view, in labels, gold and truth alike.

    The engine never sees the truth, nor a label that a backtest drops, so all are checked here.
    """

    def __init__(self, policy: Policy | None) -> None:
        self._policy = policy or Policy()
        self._seen: dict[str, dict[str, None]] = {}
        self._books: dict[str, Codebook] = {}

    def follow(self, policy: Policy) -> None:
        """Check what comes next by another policy."""
        if policy != self._policy:
            self._policy, self._seen, self._books = policy, {}, {}

    def add(self, view: str, label: str) -> None:
        """Note an answer, or raise BadEvent if the view's scale or classes rule it out."""
        seen = self._seen.get(view)
        if seen is not None and label in seen:
            return
        book = self._books.get(view)
        if book is None:
            book = Codebook.of(self._policy.scale_of(view), self._policy.classes_of(view))
        book.read(label)
        # Past the engine's limits there is no need to remember.
        if seen is None and len(self._seen) <= MAX_VIEWS:
            self._seen[view], self._books[view] = {label: None}, book
        elif seen is not None and len(seen) <= MAX_CLASSES:
            seen[label] = None

    def warnings(self) -> Iterator[str]:
        """Yield a sentence for each doubt."""
        for names in _look_alikes(self._seen):
            yield f"the views {listed(map(shown, names))} look alike, and count as different views"
        for view, seen in self._seen.items():
            scale = self._policy.scale_of(view)
            if scale == "numeric":
                continue
            where = f" in view {shown(view)}" if view else ""
            for names in _look_alikes(seen):
                are_numbers = isinstance(_essence(names[0]), float)
                if scale == "nominal" or not are_numbers:  # "3.0" is the grade "3"
                    yield (
                        f"{listed(map(shown, names))}{where} differ only in "
                        f"{'spelling' if are_numbers else 'case or spaces'}, "
                        "and count as different classes"
                    )
            for name in _MAYBE_MISSING:
                if name in seen and name not in self._policy.classes_of(view):
                    yield f"{name!r}{where} is a class; if it means no answer, add --skip {name}"
            numbers = all(isinstance(_essence(name), float) for name in seen)
            if numbers and len(seen) > _MANY_NUMBERS and scale == "nominal":
                yield (
                    f"the numbers{where} count as {len(seen):,} unrelated classes; "
                    "if they are amounts, add --scale numeric"
                )


def _look_alikes(names: Iterable[str]) -> list[list[str]]:
    alike: dict[str | float, list[str]] = {}
    for name in names:
        alike.setdefault(_essence(name), []).append(name)
    return [group for group in alike.values() if len(group) > 1][:_WARNINGS_PER_VIEW]


def _essence(name: str) -> str | float:
    plain = unicodedata.normalize("NFKC", name)
    try:
        return float(plain)
    except ValueError:
        return "".join(filter(str.isprintable, "".join(plain.split()))).casefold()
