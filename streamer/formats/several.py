"""Several files, read as one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from streamer.formats.reading import BadFile, Block, Options, Reader, Row, listed
from streamer.formats.source import Part, Source

PLACES = 1 << 40  # a row's place is its file's number times this, plus its place there
_WARNINGS = 20


class Several(Reader):
    """Each file has its own format. Only one is open at a time, since there may be a million."""

    def __init__(
        self, parts: Sequence[Part], options: Options, choose: Callable[[Source, Options], Reader]
    ) -> None:
        super().__init__()
        self._parts, self._options, self._choose = parts, options, choose
        self._at, self._units = 0, [self.unit] * len(parts)
        self._first = first = self._open(parts[0])
        if first.shared is not None:
            for part in parts[1:]:
                first.shared |= self._open(part).shared or {}
        self.is_export = first.is_export or bool(first.named)
        self._kinds = Counter(first.describe()[:1])

    def describe(self) -> list[str]:
        names = listed((part.own_name for part in self._parts), 5)
        kinds = " and ".join(self._kinds)
        return [kinds, f"{len(self._parts):,} files: {names}", *self._first.describe()[1:]]

    def rows(self) -> Iterator[Row]:
        for places, events in self.blocks():
            yield from zip(places, events, strict=True)

    def blocks(self) -> Iterator[Block]:
        self.left_out.clear()
        self.doubts.clear()
        self.paid = self.tasks_paid = 0.0
        for at, part in enumerate(self._parts):
            self._at = at
            reader = self._open(part) if self._at else self._first
            if reader.shared is not None:
                reader.shared |= self._first.shared or {}
            if reader.named != self._first.named:
                role = reader.named or self._first.named
                named, other = (part, self._parts[0]) if reader.named else (self._parts[0], part)
                raise BadFile(
                    f"{named.name} has no {role} column, though {other.name} has; {self._fix(part)}"
                )
            self._units[self._at] = reader.unit
            for places, events in reader.blocks():
                yield [self._at * PLACES + place for place in places], events
            self._kinds.update(reader.describe()[:1])
            self.left_out += reader.left_out
            self.scales |= reader.scales
            self.paid += reader.paid
            self.tasks_paid += reader.tasks_paid
            if len(self.doubts) < _WARNINGS:
                self.doubts += (f"{part.name}: {warning}" for warning in reader.warnings())

    def locate(self, place: int) -> tuple[str, str, int]:
        """Return the file that a row is in, what its places count, and the row's place there."""
        at, place = divmod(place, PLACES)
        return self._parts[at].name, self._units[at], place

    def share_read(self) -> float:
        """Return how far the pass under way has come, from 0 to 1."""
        return self._at / len(self._parts)

    def _open(self, part: Part) -> Reader:
        try:
            return self._choose(Source(part, self._options.encoding), self._options)
        except BadFile as error:
            raise BadFile(f"{error}. If it holds no labels, {self._fix(part)}") from None

    def _fix(self, part: Part) -> str:
        is_sheet = part.is_converted and part.name.endswith("]")
        return "choose the sheets with --sheet" if is_sheet else "name only the files of labels"
