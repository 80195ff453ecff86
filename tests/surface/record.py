"""Print what users can depend on, one fact a line.

To record a release, run this file with that release on PYTHONPATH, and keep the lines beside it:

    python tests/surface/record.py > tests/surface/COMMIT.txt
"""

import csv
import inspect
import json
import tempfile
from enum import Enum
from importlib import import_module
from pathlib import Path
from typing import Literal, get_args, get_origin
from unittest.mock import Mock

import typer
from typer.testing import CliRunner

import streamer
from streamer.cli.main import app
from streamer.runtime.metrics import Metrics
from streamer.web.app import create_app
from streamer.web.settings import WebSettings

# What the docs name, by the paths under which they were released.
PYTHON = {
    "streamer": streamer.__all__,
    "streamer.core.events": ["parse_event"],
    "streamer.core.outputs": [
        *("AlertKind", "Changes", "Decision", "Grade", "ItemRemoved", "ItemStatus", "Plan"),
        *("ProjectDeleted", "Summary", "ViewRecord", "ViewSummary", "WorkerErased", "WorkerStatus"),
    ],
    "streamer.core.policy": ["BanPolicy", "GoldPolicy", "StoppingPolicy", "ViewPolicy"],
    "streamer.core.timeline.jung_lease": None,  # all that it defines
    "streamer.simulate.crowd": ["simulate"],
    "streamer.web.report": ["write_report"],
}
# A schema's name is never sent, so it may change: today's name, and the released one.
RENAMED = {"WorkerDecision": "Ruling", "Listing_Consensus_": "ItemPage"}


def python():
    for path, names in PYTHON.items():
        module = import_module(path)
        for name in names or _defined_in(module):
            yield from _described(f"python {path}.{name}", getattr(module, name))


def _defined_in(module):
    members = vars(module).items()
    own = (name for name, each in members if getattr(each, "__module__", "") == module.__name__)
    return [name for name in own if not name.startswith("_")]


def _described(name, thing):
    yield name
    if not callable(thing):
        return
    if inspect.isclass(thing) and issubclass(thing, Enum):
        yield from (f"{name}.{member.name} = {member.value}" for member in thing)
        return
    if inspect.isclass(thing):
        for member, value in inspect.getmembers(thing):
            if inspect.isroutine(value) and member[0] != "_" and not hasattr(Exception, member):
                yield from _described(f"{name}.{member}", value)
            elif isinstance(value, property) and member[0] != "_":
                yield f"{name}.{member}"
        if issubclass(thing, Exception):
            return
    for place, each in enumerate(inspect.signature(thing).parameters.values()):
        yield f"{name}({each.name})"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"{name}({each.name}) at {place}"
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{name}({each.name}) required"


def commands(command=None, name="command streamer"):
    command = command or typer.main.get_command(app)
    yield name
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        is_argument = each in arguments
        flags = [f"#{arguments.index(each)}"] if is_argument else each.opts + each.secondary_opts
        for flag in flags:
            yield f"{name}({flag})"
            yield from (f"{name}({flag}) = {c}" for c in _choices(each.type_descriptor.annotation))
        if each.required:
            yield f"{name}({flags[0]}) required"
        if each.envvar:
            yield f"{name}({flags[0]}) from {each.envvar}"
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


def _choices(kind):
    if inspect.isclass(kind) and issubclass(kind, Enum):
        return [member.value for member in kind]
    return get_args(kind) if get_origin(kind) is Literal else ()


def routes():
    document = create_app(Mock(), WebSettings()).openapi()
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            name = f"route {method.upper()} {path}"
            yield name
            yield from (f"{name} gives {code}" for code in route["responses"] if code < "300")
            for each in route.get("parameters", ()):
                yield f"{name}({each['name']})"
                if each.get("required"):
                    yield f"{name}({each['name']}) required"
    for title, schema in document["components"]["schemas"].items():
        name = RENAMED.get(title, title)
        yield from (f"field {name} = {value}" for value in schema.get("enum", ()))
        for field, kind in schema.get("properties", {}).items():
            yield f"field {name}.{field}"
            for form in kind.get("anyOf", [kind]):
                yield from (f"field {name}.{field} = {value}" for value in form.get("enum", ()))


def files():
    rows = (
        f"{item},w{worker},{view},{(item + (worker == item % 7)) % 4}\n"
        for item in range(20)
        for worker in range(4)
        for view in "ab"
    )
    with tempfile.TemporaryDirectory() as folder:
        labels = Path(folder, "labels.csv")
        labels.write_text("item,worker,view,label\n" + "".join(rows))
        for command in ("replay", "backtest"):
            out = Path(folder, command)
            words = [command, str(labels), "--scale", "ordinal", "--out", str(out)]
            result = CliRunner().invoke(app, words, catch_exceptions=False)
            assert result.exit_code == 0, result.output
            for path in out.iterdir():
                name, text = f"file {command} {path.name}", path.read_text(encoding="utf-8")
                yield name
                if path.suffix == ".csv":
                    header = next(csv.reader(text.splitlines()))
                    yield from (f"{name} {column} at {at}" for at, column in enumerate(header))
                elif path.suffix == ".json":
                    yield from (f"{name} {key}" for key in json.loads(text))


def metrics():
    project, meter = streamer.Project(), Metrics()
    for item in range(9):
        for worker in range(3):
            project.apply(streamer.Label(item, worker, item % 2))
    project.apply(streamer.Refresh())
    meter.project(project.summary())
    meter.partition(0)
    meter.outbox(0, "webhook", 0)
    for family in meter.registry.collect():
        if family.name.startswith("streamer_"):
            yield f"metric {family.name} is a {family.type}"
            for sample in family.samples:
                yield from (f"metric {family.name} by {label}" for label in sample.labels)


PARTS = {
    "python": python,
    "command": commands,
    "route field": routes,
    "file": files,
    "metric": metrics,
}

if __name__ == "__main__":
    print(*sorted({fact for part in PARTS.values() for fact in part()}), sep="\n")
