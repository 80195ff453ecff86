"""Warn of classes that were probably not meant as they are spelled."""

from collections.abc import Iterator

from streamer.core.fields import shown
from streamer.core.limits import MAX_CLASSES, MAX_VIEWS
from streamer.core.policy import Policy
from streamer.formats.reading import listed

_MAYBE_MISSING = ("NA", "N/A", "n/a", "None")
_MANY_NUMBERS = 12
_WARNINGS_PER_VIEW = 5


class Classes:
    """The classes seen in each view, in labels, gold and truth alike."""

    def __init__(self, policy: Policy | None) -> None:
        self.policy = policy or Policy()
        self._seen: dict[str, dict[str, None]] = {}

    def add(self, view: str, label: str) -> None:
        """Note a class. Past the engine's limits there is no need to."""
        seen = self._seen.get(view)
        if seen is None:
            if len(self._seen) <= MAX_VIEWS:
                self._seen[view] = {label: None}
        elif label not in seen and len(seen) <= MAX_CLASSES:
            seen[label] = None

    def warnings(self) -> Iterator[str]:
        """Yield a sentence for each doubt."""
        for view, seen in self._seen.items():
            if self.policy.scale_of(view) == "numeric":
                continue
            where = f" in view {shown(view)}" if view else ""
            alike: dict[str | float, list[str]] = {}
            for name in seen:
                alike.setdefault(_essence(name), []).append(name)
            for names in [names for names in alike.values() if len(names) > 1][:_WARNINGS_PER_VIEW]:
                how = "spelling" if isinstance(_essence(names[0]), float) else "case or spaces"
                yield (
                    f"{listed(map(shown, names))}{where} differ only in {how}, "
                    "and count as different classes"
                )
            for name in _MAYBE_MISSING:
                if name in seen and name not in self.policy.classes_of(view):
                    yield f"{name!r}{where} is a class; if it means no answer, add --skip {name}"
            numbers = all(isinstance(essence, float) for essence in alike)
            if numbers and len(seen) > _MANY_NUMBERS and self.policy.scale_of(view) == "nominal":
                yield (
                    f"the numbers{where} count as {len(seen):,} unrelated classes; "
                    "if they are amounts, add --scale numeric"
                )


def _essence(name: str) -> str | float:
    try:
        return float(name)
    except ValueError:
        return "".join(name.split()).casefold()
