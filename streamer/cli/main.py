"""The `streamer` command."""

import io
import os
import sys
from functools import cached_property
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

# Modules of this package. Each has its functions in COMMANDS, or is a group with an `app`.
_PANELS = {
    "Try it": ("demo", "replay", "backtest", "simulate"),
    "Run the service": ("run", "send", "sync"),
    "Read a running service": (
        "projects",
        "workers",
        "items",
        "votes",
        "blocs",
        "teams",
        "alerts",
        "export",
    ),
    "Review its answers": ("review",),
    "Control it": ("policy", "control", "carry"),
}


def _load(only: str | None = None) -> dict[str, Any]:
    """Return the commands of every module, or of one."""
    loaded = typer.Typer()
    for panel, names in _PANELS.items():
        for name in (name for name in names if only in (None, name)):
            module = import_module(f"streamer.cli.{name}")
            for command in getattr(module, "COMMANDS", ()):
                loaded.command(rich_help_panel=panel)(command)
            if hasattr(module, "app"):
                loaded.add_typer(module.app, name=name, rich_help_panel=panel)
    return dict(typer.main.get_group(loaded).commands)


class _LazyGroup(TyperGroup):
    """Imports only one module for a command that is named after it."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        del self.commands

    @cached_property
    def commands(self) -> dict[str, Any]:  # type: ignore[override]
        return _load()

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        return _load(cmd_name).get(cmd_name) or self.commands.get(cmd_name)


class _Program(typer.Typer):
    """Calling it runs the command as the whole process, which may then be set up for it."""

    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        # The engine's matrices are small, so more threads would only spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        return super().__call__(*arguments, **settings)


app = _Program(
    cls=_LazyGroup,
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
