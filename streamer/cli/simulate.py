"""`streamer simulate`"""

import sys
import time
from typing import Annotated

import typer

from streamer.cli.terminal import fail
from streamer.core.api.events import DEFAULT_PROJECT, Label
from streamer.core.api.fields import BadEvent
from streamer.core.api.policy import Scale
from streamer.formats.wire import encode_event
from streamer.simulate import crowd

_MAX_ITEMS = 1_000_000


def simulate(
    project: Annotated[str, typer.Option(metavar="NAME")] = DEFAULT_PROJECT,
    items: Annotated[int, typer.Option(metavar="N", min=1, max=_MAX_ITEMS)] = 1_000,
    workers: Annotated[int, typer.Option(metavar="N", min=1, max=_MAX_ITEMS)] = 40,
    scale: Annotated[Scale, typer.Option(help="What the labels are.")] = "nominal",
    gold: Annotated[
        float, typer.Option(metavar="SHARE", min=0, max=1, help="The share of items that are gold.")
    ] = 0.02,
    rate: Annotated[
        float, typer.Option(metavar="N", min=0, help="Labels a second; 0 prints them at once.")
    ] = 0,
    seed: Annotated[int, typer.Option(metavar="N")] = 1,
) -> None:
    """Print the events of a simulated crowd as JSON Lines, for `send -` or `replay -`."""
    try:
        made = crowd.simulate(
            seed,
            items=items,
            workers=workers,
            scale=scale,
            gold_share=gold,
            project=project,
            start=time.time() if rate else crowd.START,
            rate=rate or 1.0,
        )
    except BadEvent as error:
        fail(error)
    for event in made.events:
        if rate and isinstance(event, Label) and event.time:
            sys.stdout.flush()
            time.sleep(max(event.time - time.time(), 0))
        sys.stdout.buffer.write(encode_event(event) + b"\n")


COMMANDS = (simulate,)
