"""Items to be labelled: a name, and what a worker or an expert is to see."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from streamer.core.api.events import Event, Item
from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.limits import MAX_TEXT_CHARS
from streamer.formats.cells import UNKNOWN
from streamer.formats.columns import Columns, can_name
from streamer.formats.decimals import Decimals
from streamer.formats.inputs import is_link
from streamer.formats.layouts.base import Layout
from streamer.formats.lists import nested_in
from streamer.formats.reading import BadFile, Options
from streamer.formats.table import Cells

_NAMES = {
    "text": ("text", "sentence", "content", "prompt", "body"),
    "url": ("url", "link", "image_url", "image", "audio", "video"),
    "views": ("views",),
    "topic": ("topic",),
    "priority": ("priority",),
    "system": ("system",),
    "left_text": ("left_text", "text_a", "response_a", "answer_a"),
    "right_text": ("right_text", "text_b", "response_b", "answer_b"),
    "left": ("left", "model_a"),
    "right": ("right", "model_b"),
    "texts": ("texts",),
    "file": ("file_name", "path"),
    "width": ("width",),
    "height": ("height",),
}


class Items(Layout):
    """Only the item's column is needed."""

    kind = "a table with one item a row"

    def assign_columns(self) -> int:
        self._at = item_roles(self.columns, self.options)
        self._priorities = Decimals(
            self.columns.file,
            self.options.decimal,
            lambda: (cells[self._at["priority"]] for cells in self.table.good_rows()),
            may_be_european=self.table.separator == ";",
        )
        return self._at["item"]

    def events(self, cells: Cells) -> Sequence[Event]:
        fields: dict[str, Any] = {role: cells[at] for role, at in self._at.items()}
        fields["item"] = fields["item"].strip()
        if "priority" in fields:
            fields["priority"] = self._priorities.plain(fields["priority"].strip())
        return (item_of(fields, self.columns.keys[self._at.get("url", 0)], self.project),)


def item_roles(columns: Columns, options: Options) -> dict[str, int]:
    """Find the columns. With nothing else to name an item, its text or its link does."""
    found = {r: at for r, names in _NAMES.items() if (at := columns.take(r, *names)) is not None}
    item = columns.take("item", *filter(None, [options.item]))
    item = columns.find("item") if item is None else item
    if item is None:
        item = next((at for at in found.values() if can_name("item", columns.names[at])), None)
    if item is None:
        raise BadFile(
            f"{columns.file} needs the column item, and may have text, url, views, topic and "
            f"priority ({columns.found()})"
        )
    return found | {"item": item}


def item_of(fields: Mapping[str, Any], url_column: str, project: str) -> Item:
    """Return the item that a row describes. An image column may hold file names, not links."""
    given = {role: value for role, value in fields.items() if value not in ("", None)}
    given = {role: value for role, value in given.items() if value == value}  # not NaN
    for role in ("text", "left_text", "right_text"):
        if isinstance(text := given.get(role), str):
            given[role] = text[:MAX_TEXT_CHARS]
    if isinstance(url := given.get("url"), str):
        is_url = is_link(url) or url_column in ("url", "link")
        given["url" if is_url else "file"] = given.pop("url").strip()
    if isinstance(texts := given.get("texts"), str):
        given["texts"] = nested_in(texts) or texts
    if isinstance(views := given.get("views"), str):
        given["views"] = nested_in(views) or [view.strip() for view in re.split("[|;,]", views)]
    for role in ("priority", "width", "height"):
        if isinstance(number := given.get(role), str):
            try:
                given[role] = 0.0 if number in UNKNOWN else float(number)
            except ValueError:
                raise BadEvent(f"{role} must be a number, not {shown(number)}") from None
    return Item(given.pop("item", ""), **given, project=project)
