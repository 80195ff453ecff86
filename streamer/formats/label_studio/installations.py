"""Exports of several installations, each of which numbers its users and its tasks from 1."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from streamer.core.api.events import PART_SEPARATOR, Event, Gold, Item, Label
from streamer.core.api.fields import BadEvent
from streamer.formats.inputs import uploaded_name
from streamer.formats.pairs import member_name
from streamer.formats.reading import Block, Options, Reader, blocks_of


class Renaming(NamedTuple):
    """Whether workers are named after their files, and items after what they show."""

    workers: bool = False
    items: bool = False

    def describe(self) -> list[str]:
        """Say what is renamed, and why."""
        workers = "worker = the file's name, since each file has its own users"
        items = "item = the task's file or text, since each file numbers its tasks in its own way"
        return [workers] * self.workers + [items] * self.items

    def blocks(self, reader: Reader, name: str) -> Iterator[Block]:
        """Start a pass over one file, with its events under their new names."""
        if not (self.workers or self.items):
            return reader.blocks()
        contents, votes = _survey(reader)
        has_several = len({worker for _, worker, _ in votes}) > 1

        def renamed(event: Event | BadEvent) -> Event | BadEvent:
            if not isinstance(event, Label | Gold | Item):
                return event
            news: dict[str, Any] = {"item_created": None}
            if self.items:
                news["item"] = contents.get(event.item, f"{name}/{event.item}")
            try:
                if isinstance(event, Label) and self.workers:
                    news["worker"] = f"{name}/{event.worker}" if has_several else name
                    news["id"] = event.id and f"{name}/{event.id}"
                elif isinstance(event, Gold) and self.workers:
                    news["claim"] = event.claim and f"{name}/{event.claim}"
                return replace(event, **news)
            except BadEvent as error:
                return error

        return blocks_of((place, renamed(event)) for place, event in reader.rows())


def renaming_of(readers: Iterable[Reader], options: Options) -> Renaming:
    """Compare the files. Two exports of one installation agree on each task and annotation."""
    shown: dict[str, str] = {}  # by task
    tasks: dict[str, str] = {}  # by what they show
    made: dict[tuple[str, ...], set[float | None]] = {}
    are_renumbered = are_reused = are_one_user = False
    for reader in readers:
        contents, votes = _survey(reader)
        are_reused |= _mostly(shown[task] != contents[task] for task in contents.keys() & shown)
        own_tasks = {own: task for task, own in contents.items()}
        if len(own_tasks) > 0.9 * len(contents):  # else what tasks show does not tell them apart
            are_renumbered |= _mostly(
                tasks[own] != own_tasks[own] for own in own_tasks.keys() & tasks
            )
        times = {(contents.get(task, task), *rest): own for (task, *rest), own in votes.items()}
        both = times.keys() & made
        are_one_user |= _mostly(
            None in times[key] or times[key].isdisjoint(made[key]) for key in both
        )
        made |= times
        shown |= contents
        tasks |= own_tasks
    workers = options.worker == "" or (options.worker is None and (are_one_user or are_reused))
    return Renaming(workers, not options.item and (are_renumbered or are_reused))


def _mostly(truths: Iterable[bool]) -> bool:
    counts = Counter(truths)
    return counts[True] > counts[False]


def _survey(reader: Reader) -> tuple[dict[str, str], dict[tuple[str, str, str], set[float | None]]]:
    """Return what each task shows, and when each user's answers to it were made."""
    contents: dict[str, str] = {}
    votes: dict[tuple[str, str, str], set[float | None]] = {}
    for _, event in reader.rows():
        if isinstance(event, Label):
            votes.setdefault((event.item, event.worker, event.view), set()).add(event.id_created)
        elif isinstance(event, Item) and (own := event.file or event.url or event.text):
            own = uploaded_name(own) if event.file or event.url else member_name(own, 200)
            if (event.url or event.file) and event.text not in ("", event.file):
                own += f" | {member_name(event.text.replace(event.file, ''), 200)}"
            contents[event.item] = own.replace(PART_SEPARATOR, "_")
    return contents, votes
