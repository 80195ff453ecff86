"""The `streamer` command."""

import pkgutil
from importlib import import_module

import typer

import streamer.cli

app = typer.Typer(
    help="A live quality monitor for data labelling.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def _root() -> None:
    pass


for _found in pkgutil.iter_modules(streamer.cli.__path__):
    if _found.name != "main":
        for _command in getattr(import_module(f"streamer.cli.{_found.name}"), "COMMANDS", ()):
            app.command()(_command)
