"""What a file says of an item, for the expert who will have to look at it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from streamer.core.api.events import Event, Item, Label
from streamer.core.api.limits import MAX_ITEM_CHARS, MAX_TEXT_CHARS
from streamer.formats.columns import Columns, key_of
from streamer.formats.pairs import PairColumns

_TEXT_NAMES = ("text", "sentence", "prompt")
_LINK_NAMES = ("url", "imageurl", "image", "audio", "filename", "path")
_MAX_TEXTS = 100
_MEDIA = "jpe?g|png|gif|bmp|webp|tiff?|dcm|wav|mp3|flac|ogg|m4a|mp4|webm|mov"
_UPLOADED = re.compile(r"(?:.*[/\\])?(?:upload|images)[/\\](?:\d+[/\\])?[0-9a-f]{8}-([^/\\]+\.\w+)")
_PATH = re.compile(rf"(/|\w+://)\S*|.*\.({_MEDIA})", re.IGNORECASE)


def item_event(
    item: str,
    inputs: Mapping[str, object],
    project: str,
    views: Iterable[str] = (),
    *,
    marked: str | None = None,
    size: object = None,
    texts: Mapping[str, object] = {},
    **pair: str,
) -> Item | None:
    """Return an item with its first link, its file and its text, or None if nothing is known.

    The input that is `marked` stands alone, since spans count its characters, and so does one
    called `text`. Otherwise each is given a line, after its name. `size` may have the image's
    width and height, `texts` are the answers that a ranking orders, and `pair` has a pair's.
    """
    given = {
        name: value
        for name, value in inputs.items()
        if isinstance(value, str) and value.strip() and not value.startswith("data:")
    }
    fields: dict[str, Any] = _size_in(size)
    if link := next((name for name in given if name != marked and is_link(given[name])), None):
        fields["url"] = given.pop(link).strip()
    elif path := next(filter(is_path, given.values()), None):
        fields["file"] = path.strip()
    given = {name: value for name, value in given.items() if name not in texts}
    main = [name for name in given if name == marked]
    main = main or [name for name in given if key_of(name) in _TEXT_NAMES]
    lines = given.values() if len(given) == 1 else (f"{n}: {v}" for n, v in given.items())
    pair["text"] = pair.get("text") or (given[main[0]] if main else "\n".join(lines))
    fields |= {name: text for name, text in pair.items() if text}
    fields = {name: _fitted(x) if isinstance(x, str) else x for name, x in fields.items()}
    if ranked := {name: _fitted(x) for name, x in texts.items() if isinstance(x, str)}:
        fields["texts"] = dict(islice(ranked.items(), _MAX_TEXTS))
    return Item(item, tuple(views), project=project, **fields) if fields else None


class Inputs:
    """The text and link columns of a plain table of labels. It is false if there are none."""

    def __init__(self, columns: Columns, pairs: PairColumns | None = None) -> None:
        free = {columns.keys[at]: at for at in columns.free()}
        self._at = {name: free[name] for name in (*_TEXT_NAMES, *_LINK_NAMES) if name in free}
        columns.roles.update(dict.fromkeys(self._at.values(), "shown to experts"))
        self._pairs = pairs
        self.seen: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._at or (self._pairs and self._pairs.text_columns))

    def text(self, cells: Sequence[object]) -> str:
        """Return the text that a row's spans are on."""
        texts = (cells[self._at[name]] for name in _TEXT_NAMES if name in self._at)
        return next((text for text in texts if isinstance(text, str)), "")

    def before(self, labels: Sequence[Label], cells: Sequence[object]) -> Sequence[Event]:
        """Return a row's labels, after their item if this is its first row."""
        if not labels or (first := labels[0]).item in self.seen:
            return labels
        self.seen.add(first.item)
        inputs = {name: cells[at] for name, at in self._at.items()}
        views = (label.view for label in labels)
        texts: dict[str, Any] = self._pairs.texts(cells) if self._pairs else {}
        about = item_event(first.item, inputs, first.project, views, **texts)
        return [about, *labels] if about else labels


def is_link(value: str) -> bool:
    """Say whether a value is one web address."""
    is_web = value.strip().lower().startswith(("http://", "https://"))
    return is_web and len(value) <= MAX_ITEM_CHARS and len(value.split()) == 1


def is_path(value: str) -> bool:
    """Say whether a value names a file."""
    return len(value) <= MAX_ITEM_CHARS and bool(_PATH.fullmatch(value.strip()))


def _fitted(text: str) -> str:
    return text[:MAX_TEXT_CHARS].encode(errors="replace").decode()


def _size_in(image: object) -> dict[str, Any]:
    try:
        size = {side: float(image[side]) for side in ("width", "height")}  # type: ignore[index]
    except (TypeError, ValueError, KeyError, OverflowError):
        return {}
    return size if all(0 < side < 1e9 for side in size.values()) else {}


def uploaded_name(path: str) -> str:
    """Return a file's path, or its own name if Label Studio has stored it under a random prefix."""
    found = _UPLOADED.fullmatch(path)
    return found[1] if found else path
