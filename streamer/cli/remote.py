"""What the commands that call a running service share: options, the connection and output."""

import getpass
import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from rich.text import Text

from streamer.cli.terminal import fail, out, plain
from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.fields import BadEvent
from streamer.core.api.outputs import Summary
from streamer.web.replies import Receipt
from streamer.web.settings import DEFAULT_HOST, DEFAULT_PORT

if TYPE_CHECKING:
    from streamer.web.client import Connection

LOCAL = f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"

Url = Annotated[
    str, typer.Option("--url", metavar="URL", envvar="STREAMER_URL", help="The running service.")
]
Token = Annotated[
    str | None,
    typer.Option(
        "--token",
        metavar="TOKEN",
        envvar="STREAMER_TOKEN",
        help="A token, if it has any; prefer the variable.",
    ),
]
ProjectOption = Annotated[
    str | None,
    typer.Option(
        "--project",
        "-p",
        metavar="NAME",
        envvar="STREAMER_PROJECT",
        help="Needed only if there are several.",
    ),
]
WorkerArgument = Annotated[str, typer.Argument(metavar="NAME", help="The worker.")]
ItemArgument = Annotated[str, typer.Argument(metavar="ITEM", help="The item.")]
ViewOption = Annotated[str, typer.Option("--view", metavar="NAME", help="Which question about it.")]
By = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who decided, if not your login or token's name.")
]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why; it is kept on the team's record.")]
Message = Annotated[str, typer.Option(metavar="TEXT", help="What a banned worker may be told.")]
Since = Annotated[
    str | None, typer.Option(metavar="TIME", help="Only labels from this date or time, in UTC.")
]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Only labels before this one.")]
TeamOption = Annotated[str | None, typer.Option("--team", metavar="NAME", help="Only this team.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Limit = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="The most rows: by default 50, or all with --json."),
]

_STYLES = {
    "ok": "green",
    "settled": "green",
    "resolved": "green",
    "watch": "yellow",
    "disputed": "yellow",
    "biased": "magenta",
    "banned": "red",
    "firing": "red",
}


@contextmanager
def calling(url: str, token: str | None) -> Iterator["Connection"]:
    """Yield a client; a refusal ends the command with its message."""
    from streamer.web.client import ApiError, Connection

    try:
        with closing(Connection(url, token)) as client:
            yield client
    except (ApiError, BadEvent) as error:
        fail(error)
    except UnicodeEncodeError:
        fail("an argument is not valid Unicode")


def choose(client: "Connection", project: str | None) -> str:
    """Return the named project, or else the only one that there is."""
    if project is not None:
        return project
    names: list[str] = [s.project for s in client.call("GET", "projects", list[Summary])]
    if len(names) > 1:
        more = ", ..." if len(names) > 10 else ""
        fail(f"there are several projects ({', '.join(names[:10])}{more}); name one with --project")
    return names[0] if names else DEFAULT_PROJECT


def signer(by: str | None) -> str:
    """Return who is deciding: the given name, or else the login name."""
    if by is not None and not by.strip():
        fail("--by is blank")
    try:
        return by or getpass.getuser()
    except (KeyError, OSError):
        fail("say who decided with --by")


def row_limit(limit: int | None, as_json: bool) -> int | None:
    """Return how many rows to fetch: a screenful for a person, and all for a script."""
    return limit or (None if as_json else 50)


def print_json(value: object) -> None:
    """Print one line of JSON, in ASCII so that no character acts on a terminal."""
    print(json.dumps(msgspec.to_builtins(value)), flush=True)


def print_receipt(receipt: Receipt, done: str, as_json: bool) -> None:
    """Say that a change was made, or that it waits in the log."""
    if as_json:
        print_json(receipt)
    else:
        waiting = "Accepted. The service is behind, and will apply it when it catches up."
        out.print(plain(done if receipt.applied else waiting), soft_wrap=True)


def status_text(status: str) -> Text:
    """Return a status in its colour."""
    return plain(status, _STYLES.get(status, ""))
