"""`streamer sync label-studio`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

import msgspec
import typer

from streamer.cli.file_output import progress_bar, show_bad_row
from streamer.cli.remote import LOCAL, ProjectOption, Token, Url, calling, choose
from streamer.cli.terminal import fail, out, plain
from streamer.core.api.events import Event
from streamer.core.api.fields import BadEvent
from streamer.core.api.limits import MAX_EVENT_BYTES
from streamer.core.api.outputs import Summary
from streamer.formats.reading import BadFile, Row
from streamer.formats.wire import encode_event
from streamer.web.replies import Receipt
from streamer.web.settings import is_loopback
from streamer.web.wording import tally

if TYPE_CHECKING:
    from streamer.web.client import Connection

_BATCH_EVENTS, _BATCH_BYTES = 5_000, 8 << 20
_FEW = 10  # deletions that never need --yes

app = typer.Typer(help="Fetch what a platform's webhook did not bring.", no_args_is_help=True)


@app.command("label-studio")
def label_studio(
    ids: Annotated[
        list[int], typer.Argument(metavar="ID...", help="The project's number in Label Studio.")
    ],
    studio_url: Annotated[
        str, typer.Option(metavar="URL", envvar="LABEL_STUDIO_URL", help="Label Studio's address.")
    ],
    studio_token: Annotated[
        str,
        typer.Option(
            metavar="TOKEN",
            envvar="LABEL_STUDIO_API_KEY",
            help="A personal access token or a legacy token; prefer the variable.",
        ),
    ],
    project: ProjectOption = None,
    predictions: Annotated[
        bool, typer.Option("--predictions", help="Take predictions too, as a model's labels.")
    ] = False,
    ground_truth: Annotated[bool, typer.Option(help="Take ground truth for gold.")] = True,
    left: Annotated[str, typer.Option(metavar="FIELD", help="A pair's left member.")] = "left",
    right: Annotated[str, typer.Option(metavar="FIELD", help="Its right member.")] = "right",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what differs.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Even if most annotations would go.")] = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """Add, change and delete labels until the project matches Label Studio's."""
    from streamer.formats.label_studio.annotations import Reading
    from streamer.formats.label_studio.api import Studio, StudioError
    from streamer.formats.label_studio.reconcile import Reconciler
    from streamer.formats.time_order import TimeOrder

    with calling(url, token) as client:
        name = choose(client, project)
        summaries = client.call("GET", "projects", list[Summary])
        policy = next((each.policy for each in summaries if each.project == name), None)
        gold = (
            [row["item"] for row in _table(client, name, "consensus") if row["gold"]]
            if policy
            else []
        )
        changes = Reconciler(_table(client, name, "votes") if policy else (), gold)
        left_out: Counter[str] = Counter()

        def rows(studio: Studio) -> Iterator[Row]:
            for number in ids:
                questions, sides = studio.questions(number), (left, right)
                reading = Reading(name, questions, policy, ground_truth=ground_truth, sides=sides)
                for task in studio.tasks(number):
                    yield from (
                        (0, e) for e in changes.task(task, reading, predictions=predictions)
                    )
                left_out.update(reading.out_of_scope)
            yield from ((0, event) for event in changes.vanished(name, studio.created))

        try:
            is_near = is_loopback(urlsplit(f"//{studio_url.rpartition('//')[2]}").hostname or "")
            studio = Studio(studio_url, studio_token.strip(), trust_env=not is_near)
            with closing(studio), progress_bar("Reading Label Studio"):
                events = TimeOrder(rows(studio))
        except (StudioError, BadFile, ValueError) as error:
            fail(error)
        with closing(events):
            deleted = changes.counts["deleted"]
            if deleted > max(_FEW, changes.held / 2) and not (yes or dry_run):
                fail(
                    f"Label Studio lacks {deleted:,} of the project's {changes.held:,} "
                    "annotations, so nothing was changed. Check its address and the project, "
                    "or give --yes"
                )
            batches = _batches(_readable(events.rows()))
            receipts = [
                client.call("POST", "events", Receipt, batch, project=name, wait=True)
                for batch in batches
                if not dry_run
            ]
    for kind, count in left_out.items():
        out.print(plain(f"left out: {count:,} results of type {kind}", "dim"), soft_wrap=True)
    note = " Nothing was sent." if dry_run else ""
    if not all(receipt.applied for receipt in receipts):
        note = " The service is behind, and will apply them when it catches up."
    said = f"Annotations for {name}: {tally(changes.counts) or 'none'}.{note}"
    out.print(plain(said), soft_wrap=True)


def _table(client: "Connection", project: str, name: str) -> Iterator[dict[str, Any]]:
    with client.open("GET", "table.jsonl", project=project, name=name) as response:
        rest = b""
        for chunk in response.iter_bytes():
            *lines, rest = (rest + chunk).split(b"\n")
            yield from map(msgspec.json.decode, lines)


def _readable(rows: Iterable[Row]) -> Iterator[Event]:
    for _, event in rows:
        if isinstance(event, BadEvent):
            show_bad_row(event)
        else:
            yield event


def _batches(events: Iterable[Event]) -> Iterator[list[msgspec.Raw]]:
    batch: list[msgspec.Raw] = []
    size = 0
    for line in map(encode_event, events):
        if len(line) > MAX_EVENT_BYTES:  # it would have its whole batch refused
            show_bad_row(f"an event of {len(line):,} bytes is too large: {line[:80]!r}")
            continue
        batch.append(msgspec.Raw(line))
        size += len(line)
        if len(batch) == _BATCH_EVENTS or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
