"""`streamer simulate`"""

import sys
import time
from typing import Annotated, Any

import typer

from streamer.cli.terminal import fail
from streamer.core.api.events import DEFAULT_PROJECT, Label
from streamer.core.api.fields import BadEvent
from streamer.core.api.policy import Scale
from streamer.formats.wire import encode_event
from streamer.simulate import crowd, evaluation

_MAX_ITEMS, _MAX_SYSTEMS = 1_000_000, 1_000


def simulate(
    project: Annotated[str, typer.Option(metavar="NAME")] = DEFAULT_PROJECT,
    items: Annotated[int, typer.Option(metavar="N", min=1, max=_MAX_ITEMS)] = 1_000,
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=_MAX_ITEMS, help="People: 40, or 8 with --systems."),
    ] = None,
    scale: Annotated[
        Scale | None, typer.Option(help="What the labels are: nominal, or ordinal with --systems.")
    ] = None,
    systems: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=2,
            max=_MAX_SYSTEMS,
            help="Evaluate so many systems: a judge labels every item, and people a sample.",
        ),
    ] = None,
    gold: Annotated[
        float,
        typer.Option(
            metavar="SHARE", min=0, max=1, help="Items that are gold; none with --systems."
        ),
    ] = 0.02,
    rate: Annotated[
        float, typer.Option(metavar="N", min=0, help="Labels a second; 0 prints them at once.")
    ] = 0,
    seed: Annotated[int, typer.Option(metavar="N")] = 1,
) -> None:
    """Print the events of a simulated crowd as JSON Lines, for `send -` or `replay -`."""
    shared: dict[str, Any] = {"items": items, "project": project, "rate": rate or 1.0}
    shared["start"] = time.time() if rate else crowd.START
    shared |= {name: value for name, value in (("workers", workers), ("scale", scale)) if value}
    try:
        if systems:
            made = evaluation.evaluate(seed, systems=systems, **shared)
        else:
            made = crowd.simulate(seed, gold_share=gold, **shared)
    except BadEvent as error:
        fail(error)
    for event in made.events:
        if rate and isinstance(event, Label) and event.time:
            sys.stdout.flush()
            time.sleep(max(event.time - time.time(), 0))
        sys.stdout.buffer.write(encode_event(event) + b"\n")


COMMANDS = (simulate,)
