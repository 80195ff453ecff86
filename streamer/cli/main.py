"""The `streamer` command."""

import io
import sys

import typer

from streamer.cli import (
    alerts,
    backtest,
    blocs,
    carry,
    control,
    demo,
    export,
    items,
    policy,
    projects,
    replay,
    review,
    run,
    send,
    simulate,
    sync,
    votes,
    workers,
)

_GROUPS = {
    "Try it": (demo, replay, backtest, simulate),
    "Run the service": (run, send),
    "Read a running service": (projects, workers, items, votes, blocs, alerts, export),
    "Review its answers": (review,),
    "Control it": (policy, control, carry),
}

app = typer.Typer(
    help="A live quality monitor for data labelling.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def _before_any_command() -> None:
    # A name that the terminal's encoding lacks is spelled out, and does not end the command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


for _title, _modules in _GROUPS.items():
    for _module in _modules:
        for _command in _module.COMMANDS:
            app.command(rich_help_panel=_title)(_command)
app.add_typer(sync.app, name="sync", rich_help_panel="Run the service")
