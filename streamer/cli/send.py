"""`streamer send`"""

import io
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from itertools import chain, islice
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from msgspec.structs import replace

from streamer.cli.connection import connected
from streamer.cli.file_options import GoldFile, ItemsFile, RulingsFile, reads_files
from streamer.cli.file_output import progress_bar, show_bad_row, show_doubts, show_reading
from streamer.cli.remote import calling
from streamer.cli.terminal import fail, out, plain
from streamer.core.api.events import (
    DEFAULT_PROJECT,
    Dropped,
    Event,
    Refresh,
    SetPolicy,
    UpdatePolicy,
)
from streamer.core.api.fields import BadEvent
from streamer.core.api.limits import MAX_NOTE_CHARS
from streamer.formats.reading import Options, listed
from streamer.formats.wire import decode_event, encode_event
from streamer.offline.bad_rows import printable
from streamer.runtime.settings import Settings
from streamer.web.replies import Receipt

if TYPE_CHECKING:
    from streamer.log.base import Log
    from streamer.offline.feed import Feed

_BATCH = 5_000
_POST_BYTES = 8 * 2**20
_UNREAD = (
    "No running service reads {}, so the events wait there for `streamer run`. "
    "To reach a service that runs elsewhere, give --url, or its file with --db."
)


@connected
@reads_files
def send(
    options: Options,
    settings: Settings,
    context: typer.Context,
    file: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE]...", help="Labels or other events, or a folder; - for standard input."
        ),
    ] = None,
    gold: GoldFile = None,
    items: ItemsFile = None,
    rulings: RulingsFile = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="End with a refresh, as replay does.")
    ] = False,
    url: Annotated[
        str | None,
        typer.Option(
            "--url",
            metavar="URL",
            help="Post to this service. Without --kafka and --db, STREAMER_URL names it.",
        ),
    ] = None,
    token: Annotated[
        str | None,
        typer.Option(
            "--token",
            metavar="TOKEN",
            envvar="STREAMER_TOKEN",
            help="Its token; prefer the variable.",
        ),
    ] = None,
) -> None:
    """Append labels, items, gold or rulings from files.

    --policy replaces the project's policy. The other policy flags change only what they name.
    """
    from streamer.formats.live import is_live
    from streamer.log.sqlite import has_reader
    from streamer.offline.feed import open_feed

    if options.policy and "scale" in (options.policy_changes or ["scale"]):
        from streamer.core.project import Project

        Project(policy=options.policy)  # refuses here what the service would refuse later
    options = replace(options, is_for_service=True)
    is_alone = file == ["-"] and not (gold or items or rulings or options.encoding)
    pipe = sys.stdin.buffer if is_alone else None
    source = context.get_parameter_source("db")
    if not (url or settings.kafka or (source and source.name != "DEFAULT")):
        url = os.environ.get("STREAMER_URL")
    with closing(_Poster(url, token) if url else _Appender(settings)) as sender:
        if isinstance(pipe, io.BufferedReader) and is_live(pipe):
            bad = _send_live(pipe, options, sender)
        else:
            bad = _send_files(open_feed(file, options, gold, items=items, rulings=rulings), sender)
        sent = sender.sent.total()
        if refresh:
            sender.append([Refresh(project=name) for name in sender.sent])
    but = f"; {bad:,} bad rows were left out" if bad else ""
    projects = listed(sender.sent) or "no project"
    out.print(plain(f"Sent {sent:,} events for {projects} to {sender.name}{but}"), soft_wrap=True)
    if sent and not (url or settings.kafka or has_reader(settings.db)):
        out.print(plain(_UNREAD.format(settings.db.resolve()), "yellow"), soft_wrap=True)
    if bad > sent or not sent:
        fail("standard input was mostly bad")


class _Appender:
    """Opens the log at the first append, so that a refused file creates nothing."""

    def __init__(self, settings: Settings) -> None:
        self.name = f"Kafka at {settings.kafka}" if settings.kafka else str(settings.db)
        self.sent: Counter[str] = Counter()
        self._settings = settings
        self._log: Log | None = None

    def append(self, events: Sequence[Event]) -> None:
        from streamer.runtime.wiring import open_log

        if events:
            self._log = self._log or open_log(self._settings)
            self._log.append(events)
            self.sent.update(event.project for event in events if type(event) is not Dropped)

    def close(self) -> None:
        if self._log:
            self._log.close()


class _Poster:
    """Sends through a service's API."""

    def __init__(self, url: str, token: str | None) -> None:
        self.name = url.rpartition("@")[2]  # without a proxy's password
        self.sent: Counter[str] = Counter()
        self._stack = ExitStack()
        self._service = self._stack.enter_context(calling(url, token))

    def append(self, events: Sequence[Event]) -> None:
        from streamer.web.client import ApiError

        if len(events) > 1 and len(msgspec.json.encode(events)) > _POST_BYTES:
            self.append(events[: len(events) // 2])
            return self.append(events[len(events) // 2 :])
        for project in dict.fromkeys(event.project for event in events):
            own = [event for event in events if event.project == project]
            try:
                for start in range(0, len(own), _BATCH):
                    some = own[start : start + _BATCH]
                    self._service.call("POST", "events", Receipt, some, project=project)
                    self.sent[project] += sum(type(event) is not Dropped for event in some)
            except ApiError as error:
                earlier = self.sent.total()
                fail(f"{error} ({earlier:,} events had been sent)" if earlier else error)

    def close(self) -> None:
        self._stack.close()


_Sender = _Appender | _Poster


def _send_files(opening: "AbstractContextManager[Feed]", sender: _Sender) -> int:
    # The whole file is checked first, because nothing can be taken out of the log again.
    with tempfile.TemporaryFile() as checked:
        with ExitStack() as stack:
            with progress_bar("Reading"):
                feed = stack.enter_context(opening)
                events = feed.events()
                if feed.options.policy is not None:  # the feed starts with it, whole
                    events = chain([_policy_event(feed.options, next(events).project)], events)
                checked.writelines(encode_event(event) + b"\n" for event in events)
            show_reading(feed)
            show_doubts(feed, feed.warnings())
            dropped = (_dropped(row, feed.project) for row in feed.bad_rows)
            checked.writelines(encode_event(event) + b"\n" for event in dropped)
        size = checked.tell()
        checked.seek(0)
        with progress_bar("Sending") as progress:
            while lines := list(islice(checked, _BATCH)):
                sender.append([decode_event(line) for line in lines])
                progress(checked.tell() / size)
    return len(feed.bad_rows)


def _send_live(pipe: io.BufferedReader, options: Options, sender: _Sender) -> int:
    from streamer.formats.live import live_batches

    bad, policy, project = 0, options.policy, options.project or DEFAULT_PROJECT
    for rows in live_batches(pipe, options):
        events: list[Event] = []
        for line, event in rows:
            if isinstance(event, BadEvent):
                show_bad_row(row := f"standard input line {line}: {event}")
                events.append(_dropped(row, project))
                bad += 1
            elif options.project in (None, event.project):
                if policy:
                    events.append(_policy_event(options, event.project))
                    policy = None
                events.append(event)
                project = event.project
        sender.append(events)
    return bad


def _policy_event(options: Options, project: str) -> Event:
    if options.policy and not options.policy_changes:
        return SetPolicy(options.policy, project=project)
    return UpdatePolicy(options.policy_changes or {}, project=project)


def _dropped(row: object, project: str) -> Dropped:
    """Return the event that lists a bad row among the project's problems."""
    return Dropped(printable(str(row))[:MAX_NOTE_CHARS], project=project)


COMMANDS = (send,)
