"""Several files, read as one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from streamer.formats.label_studio.installations import Renaming, renaming_of
from streamer.formats.reading import BadFile, Block, Options, Reader, Row, listed
from streamer.formats.source import EmptyFile, Part, Source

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
        self._first_at = -1
        self._first_at, self._first = next(self._readers(), (-1, self))
        if (first := self._first) is self:
            raise BadFile(f"{parts[0].name} is empty, and so are the other files")
        if first.shared is not None:
            for _, reader in self._readers():
                first.shared |= reader.shared or {}
        self._renaming = Renaming(workers=options.worker == "" and not first.named)
        if first.has_own_ids and first.shared is None:
            self._renaming = renaming_of((reader for _, reader in self._readers()), options)
        self.is_export = first.is_export or bool(first.named)
        self.has_comments, self.has_hidden_fields = first.has_comments, first.has_hidden_fields
        self._kinds = Counter(first.describe()[:1])

    def describe(self) -> list[str]:
        names = listed((part.own_name for part in self._parts), 5)
        lines = *self._first.describe()[1:], *self._renaming.describe()
        return [" and ".join(self._kinds), f"{len(self._parts):,} files: {names}", *lines]

    def rows(self) -> Iterator[Row]:
        for places, events in self.blocks():
            yield from zip(places, events, strict=True)

    def blocks(self) -> Iterator[Block]:
        self.notes.clear()
        self.doubts.clear()
        self.paid = self.tasks_paid = 0.0
        self.notes.left_out["empty files"] = len(self._parts)
        for at, reader in self._readers():
            self._at, part, first = at, self._parts[at], self._parts[self._first_at]
            self.notes.left_out["empty files"] -= 1
            if reader.shared is not None:
                reader.shared |= self._first.shared or {}
            if reader.named != self._first.named:
                role = reader.named or self._first.named
                named, other = (part, first) if reader.named else (first, part)
                raise BadFile(
                    f"{named.name} has no {role} column, though {other.name} has; {self._fix(part)}"
                )
            self._units[self._at] = reader.unit
            for places, events in self._renaming.blocks(reader, part.own_name):
                yield [self._at * PLACES + place for place in places], events
            self._kinds.update(reader.describe()[:1])
            self.notes.left_out.update(reader.notes.left_out)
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

    def _readers(self) -> Iterator[tuple[int, Reader]]:
        """Open each file that is not empty: a platform may write one for a user who did nothing."""
        for at, part in enumerate(self._parts):
            try:
                if at == self._first_at:
                    reader = self._first
                else:
                    reader = self._choose(Source(part, self._options.encoding), self._options)
            except EmptyFile:
                continue
            except BadFile as error:
                raise BadFile(f"{error}. If it holds no labels, {self._fix(part)}") from None
            yield at, reader

    def _fix(self, part: Part) -> str:
        is_sheet = part.is_converted and part.name.endswith("]")
        return "choose the sheets with --sheet" if is_sheet else "name only the files of labels"
