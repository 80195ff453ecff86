"""Warn of workers and items that are probably not meant as spelled, and count replaced votes."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from streamer.core.api.columns import Labels
from streamer.core.api.events import Gold, Label, Ruling
from streamer.core.api.fields import shown
from streamer.core.api.policy import Policy
from streamer.formats.coded import distinct
from streamer.formats.reading import listed
from streamer.formats.replacements import Replacements

Key = tuple[str, str]  # item, view

_REMEMBERED = 2_000_000  # names
_WARNINGS = 5


class Names:
    """The workers and items of a run's labels."""

    def __init__(self) -> None:
        self._workers: set[str] = set()
        self._items: set[str] = set()
        self.replacements = Replacements()

    def add(self, events: Sequence[object]) -> None:
        """Note a batch."""
        labels = events if isinstance(events, Labels) else [e for e in events if type(e) is Label]
        self.replacements.add(labels)
        if len(labels) < len(events):
            self._items.update(event.item for event in events if isinstance(event, Gold | Ruling))
        if len(self._workers) + len(self._items) < _REMEMBERED:
            self._workers.update(distinct(labels, "worker"))
            self._items.update(distinct(labels, "item"))

    def warnings(self, policy: Policy) -> Iterator[str]:
        """Yield a sentence for each doubt."""
        for names in _spelled_twice(self._workers - policy.merge.workers.keys()):
            yield (
                f"the workers {differing(names)}, and count as different workers; "
                "if they are one, list them under [merge.workers] in the policy"
            )
        for names in _spelled_twice(self._items):
            yield f"the items {differing(names)}, and count as different items"


def plain(name: str) -> str:
    """Return a name without its case, its outer spaces and what cannot be seen."""
    if name.endswith(".0") and name[:-2].isdigit():  # a whole number, as pandas may write it
        return name[:-2]
    if name.isascii():
        return name.strip().lower()
    return "".join(filter(str.isprintable, unicodedata.normalize("NFKC", name))).strip().casefold()


def differing(names: Sequence[str]) -> str:
    """Say how names that look alike differ."""
    if len({unicodedata.normalize("NFC", name) for name in names}) == 1:
        return f"{listed(map(ascii, names))} differ only in Unicode form"
    folded = {name.casefold() for name in names}
    are_spaced = len({"".join(name.split()) for name in folded}) == 1
    how = "case" if len(folded) == 1 else "case or spaces" if are_spaced else "spelling"
    return f"{listed(map(shown, names))} differ only in {how}"


def _spelled_twice(names: set[str]) -> Iterable[list[str]]:
    joined = "\0".join(("", *names, ""))
    if (
        joined.isascii()
        and joined == joined.lower()
        and not (joined.split()[1:] or ".0\0" in joined)
    ):
        return []  # each is already plain
    others: dict[str, list[str]] = {}
    for name in names:
        if (key := plain(name)) != name:
            others.setdefault(key, []).append(name)
    groups = ([*own, key] if key in names else own for key, own in others.items())
    return sorted(sorted(group) for group in groups if len(group) > 1)[:_WARNINGS]
