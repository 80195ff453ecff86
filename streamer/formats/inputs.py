"""What an export says of an item, for the expert who will have to look at it."""

from collections.abc import Iterable, Mapping, Sequence

from streamer.core.api.events import Event, Item, Label
from streamer.core.api.limits import MAX_ITEM_CHARS, MAX_TEXT_CHARS
from streamer.formats.columns import Columns, key_of

_TEXT_NAMES = ("text", "sentence")
_LINK_NAMES = ("url", "imageurl")


def item_event(
    item: str, inputs: Mapping[str, object], project: str, views: Iterable[str] = ()
) -> Item | None:
    """Return an item with its first link and its text, or None if the inputs have neither.

    An input called `text` stands alone, since spans count its characters. Otherwise several are
    given a line each, after their names.
    """
    texts = {
        name: value.encode(errors="replace").decode()
        for name, value in inputs.items()
        if isinstance(value, str) and value.strip() and not value.startswith("data:")
    }
    url = ""
    if link := next((name for name, value in texts.items() if is_link(value)), None):
        url = texts.pop(link).strip()
    main = [value for name, value in texts.items() if key_of(name) in _TEXT_NAMES]
    lines = texts.values() if len(texts) == 1 else (f"{n}: {v}" for n, v in texts.items())
    text = main[0] if main else "\n".join(lines)
    if not (text or url):
        return None
    return Item(item, tuple(views), text=text[:MAX_TEXT_CHARS], url=url, project=project)


class Inputs:
    """The text and link columns of a plain table of labels. It is false if there are none."""

    def __init__(self, columns: Columns) -> None:
        free = {columns.keys[at]: at for at in columns.free()}
        self._at = {name: free[name] for name in (*_TEXT_NAMES, *_LINK_NAMES) if name in free}
        columns.roles.update(dict.fromkeys(self._at.values(), "shown to experts"))
        self.seen: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._at)

    def before(self, labels: Sequence[Label], cells: Sequence[object]) -> Sequence[Event]:
        """Return a row's labels, after their item if this is its first row."""
        if not labels or (first := labels[0]).item in self.seen:
            return labels
        self.seen.add(first.item)
        inputs = {name: cells[at] for name, at in self._at.items()}
        views = (label.view for label in labels)
        about = item_event(first.item, inputs, first.project, views)
        return [about, *labels] if about else labels


def is_link(value: str) -> bool:
    """Say whether a value is one web address."""
    is_web = value.strip().lower().startswith(("http://", "https://"))
    return is_web and len(value) <= MAX_ITEM_CHARS and len(value.split()) == 1
