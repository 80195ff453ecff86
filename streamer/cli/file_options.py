"""The options of every command that reads a label file."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from streamer.cli.terminal import fail
from streamer.core.api.events import Refresh
from streamer.core.api.fields import BadEvent
from streamer.core.api.policy import Policy, Scale, parse_policy
from streamer.formats.policy_file import read_policy
from streamer.formats.reading import BadFile, DateOrder, DecimalMark, Options, RowsAre, Side

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="Tables, JSON, workbooks or exports, or a folder of them; - for standard input.",
    ),
]
ItemsFile = Annotated[
    Path | None,
    typer.Option("--items", metavar="FILE", help="The items: item, and text, url or priority."),
]
RulingsFile = Annotated[
    Path | None,
    typer.Option("--rulings", metavar="FILE", help="Final answers: item,truth or a review.csv."),
]
GoldFile = Annotated[
    Path | None,
    typer.Option("--gold", metavar="FILE", help="Known answers for the model: item,truth."),
]
TruthFile = Annotated[
    Path | None,
    typer.Option("--truth", metavar="FILE", help="Known answers that only score the result."),
]

_Names = list[str] | None
_POLICY: dict[str, tuple[Any, str | None, str]] = {
    "policy": (Path | None, "FILE", "A policy in TOML. The flags below go on top of it."),
    "scale": (Scale | None, None, "What the labels are. Nominal by default."),
    "classes": (str | None, "A,B,...", "The only classes allowed, in their order."),
    "method": (str | None, "NAME", "How the consensus is refitted."),
    "subjective": (bool, None, "There is no true answer: report what people think."),
    "shadow": (bool, None, "Report bans without making them."),
}
_READING: dict[str, tuple[Any, str | None, str]] = {
    "project": (str | None, "NAME", "The project; rows that name another are left out."),
    "item": (str | None, "COLUMN", "The item's column."),
    "worker": (str | None, "COLUMN", "The worker's column; '' if each file is one worker's."),
    "label": (_Names, "COLUMN", "The answer's column. Repeat it for several views."),
    "view": (str | None, "COLUMN", "The question's column; '' for none."),
    "time": (str | None, "COLUMN", "The column of when the label was given; '' for none."),
    "seconds": (str | None, "COLUMN", "The column of time on task; '' for none."),
    "topic": (str | None, "COLUMN", "The topic's column; '' for none."),
    "system": (str | None, "COLUMN", "The column of what produced the rated thing; '' for none."),
    "team": (str | None, "COLUMN", "The column of the worker's team or vendor; '' for none."),
    "left": (str | None, "COLUMN", "The column of a pair's first member."),
    "right": (str | None, "COLUMN", "The column of a pair's second member."),
    "graded": (Side | None, None, "A pair's label is -3 to 3, and positive prefers this side."),
    "revisions": (bool, None, "Let any number of labels replace their workers' earlier ones."),
    "wide": (bool, None, "One column a worker: those that are alike, or named with --label."),
    "rows": (RowsAre | None, None, "What the rows of a wide table are."),
    "no_header": (bool, None, "The first row is data. The columns are called 1, 2 and so on."),
    "ignore": (_Names, "COLUMN", "A column or a key that is to play no role. Repeatable."),
    "sheet": (_Names, "NAME", "A workbook's sheet, if not all hold labels. Repeatable."),
    "split": (str | None, "MARK", "What joins several choices in a cell; '' for nothing."),
    "no_ground_truth": (bool, None, "Do not take Label Studio's ground truth as gold."),
    "skip": (_Names, "TEXT", "An answer that means no answer, such as NA. Repeatable."),
    "dates": (DateOrder | None, None, "Whether 01/02/2024 has the day or the month first."),
    "decimal": (DecimalMark | None, None, "The decimal mark in numbers."),
    "encoding": (str | None, "NAME", "If not UTF-8 and with no byte-order mark: cp1252, say."),
}
_PANELS = {"Policy": _POLICY, "Reading the file": _READING}


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `options` parameter by the policy and reading options.

    A file that is refused, or cannot be written, ends the command with a message.
    """

    @functools.wraps(command)
    def run(**given: Any) -> None:
        try:
            file = given.pop("policy")
            changes = _changes(**{name: given.pop(name) for name in _POLICY if name != "policy"})
            policy = _policy_of(file, changes) if file or changes else None
            reading = {name: given.pop(name) for name in _READING}
            reading |= {
                name: tuple(reading[name] or ()) for name in ("label", "skip", "sheet", "ignore")
            }
            reading["ground_truth"] = not reading.pop("no_ground_truth")
            if reading["project"] is not None:
                Refresh(project=reading["project"])  # checks the name
            reading["policy_changes"] = None if file else changes or None
            command(options=Options(policy=policy, **reading), **given)
        except (BadFile, BadEvent) as error:
            fail(error)
        except OSError as error:
            fail(f"{error.filename}: {error.strerror}" if error.filename else error)

    own = inspect.signature(command).parameters.values()
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in own if p.name != "options"]
    for panel, options in _PANELS.items():
        for name, (kind, metavar, text) in options.items():
            flag = typer.Option(
                f"--{name.replace('_', '-')}", metavar=metavar, help=text, rich_help_panel=panel
            )
            default, annotation = (False if kind is bool else None), Annotated[kind, flag]
            keyword = inspect.Parameter.KEYWORD_ONLY
            parameters.append(
                inspect.Parameter(name, keyword, default=default, annotation=annotation)
            )
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def _changes(classes: str | None, shadow: bool, **flags: Any) -> dict[str, Any]:
    """Return the settings that the flags give, as a policy file would have them."""
    flags["classes"] = classes and [name.strip() for name in classes.split(",")]
    flags["bans"] = shadow and {"shadow": True}
    return {name: value for name, value in flags.items() if value}


def _policy_of(file: Path | None, changes: dict[str, Any]) -> Policy:
    settings = msgspec.to_builtins(read_policy(file)) if file else {}
    for name, value in changes.items():
        settings[name] = settings.get(name, {}) | value if isinstance(value, dict) else value
    return parse_policy(settings)
