"""`streamer policy` and `guideline`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from streamer.cli.remote import (
    LOCAL,
    AsJson,
    ProjectOption,
    Token,
    Url,
    calling,
    choose,
    print_json,
    print_receipt,
)
from streamer.cli.terminal import fail
from streamer.core.api.policy import Policy
from streamer.formats.policy_file import read_policy
from streamer.formats.reading import BadFile
from streamer.web.replies import GuidelineChange, Receipt


def policy(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A TOML policy to put in force.")
    ] = None,
    project: ProjectOption = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """Show a project's policy as TOML, or replace it with a file's."""
    try:
        new = read_policy(file) if file else None
    except BadFile as error:
        fail(error)
    with calling(url, token) as client:
        project = choose(client, project)
        if new:
            receipt = client.call("PUT", "policy", Receipt, new, project=project)
            return print_receipt(receipt, f"Project {project} has the new policy.", as_json)
        current = client.call("GET", "policy", Policy, project=project)
    if as_json:
        return print_json(current)
    print(*_toml(msgspec.to_builtins(current), ()), sep="\n")


def guideline(
    version: Annotated[str, typer.Argument(metavar="VERSION", help="The new version's name.")],
    note: Annotated[str, typer.Option(metavar="TEXT", help="What has changed.")] = "",
    classes: Annotated[
        list[str] | None,
        typer.Option("--class", metavar="NAME", help="A class that it concerns; by default all."),
    ] = None,
    views: Annotated[
        list[str] | None,
        typer.Option("--view", metavar="NAME", help="A view that it concerns; by default all."),
    ] = None,
    project: ProjectOption = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """Say that the workers' instructions have changed. Repeat --class or --view for several."""
    with calling(url, token) as client:
        project = choose(client, project)
        body = GuidelineChange(version, note, classes or [], views or [])
        receipt = client.call("POST", "guidelines", Receipt, body, project=project)
    print_receipt(receipt, f"Guideline {version} is in force in project {project}.", as_json)


def _toml(table: dict[str, Any], path: tuple[str, ...]) -> Iterator[str]:
    """Yield the lines of a policy file. TOML has no null, so an unset value is left out."""
    values = {k: v for k, v in table.items() if v is not None and not isinstance(v, dict)}
    if path and values:
        keys = (key if key.isascii() and key.isalnum() else _value(key) for key in path)
        yield f"\n[{'.'.join(keys)}]"
    yield from (f"{key} = {_value(value)}" for key, value in values.items())
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _toml(value, (*path, key))


def _value(value: object) -> str:
    text = msgspec.json.encode(value).decode()
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)


COMMANDS = (policy, guideline)
