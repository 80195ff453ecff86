"""A snapshot of each released format. `python -m tests.core.stored N` writes that of format N.

Write one just before its format is released, and never again. This module uses only what the first
release had, unless the format is later.
"""

import sys
from pathlib import Path
from random import Random

import msgspec
import zstandard

import streamer
from streamer import Erase, Gold, Label, Override, Project, Refresh, Retract, SetPolicy
from tests.core.crowds import classes, collect, guesser, honest, spammed

FOLDER = Path(__file__).with_name("formats")
POLICY = {
    "views": {"grade": {"scale": "ordinal"}, "size": {"scale": "numeric"}},
    "bans": {"budget": 0.02},
}


def events(version):
    labels, truths = spammed(spammers=2)
    random = Random(2)
    sizes = {f"h{n}": lambda truth, given: round(random.gauss(truth, 2), 1) for n in range(6)}
    for view, crowd, weights in (
        ("grade", honest(random, 6, 0.9, 4) | {"s0": guesser(random, 4)}, [1] * 4),
        ("size", sizes, [1] * 50),
    ):
        given = collect(random, crowd, classes(random, 40, weights), 3)
        labels += [Label(each.item, each.worker, each.label, view) for each in given]
    found = [
        SetPolicy(POLICY),
        *(Gold(item, truths[item]) for item in range(20)),
        Gold(20, 1 - truths[20]),
        Gold("unlabelled", 1),
        *labels,
        Label("edited", "h0", 0, id="first", time=10, seconds=3, topic="news"),
        Label("edited", "h0", 1, id="second", time=20),
        Label("skipped", "h1", None),
        Label("taken back", "h1", 1, id="regretted"),
        Retract(id="regretted"),
        Retract(item="299"),
        Erase("h9"),
        Override("h2", "trust", "lead", "checked by hand"),
        Override("h3", "ban", "lead", "a private note"),
    ]
    if version > 1:
        found += [
            streamer.Item("wanted", text="to be labelled", priority=2),
            streamer.Ruling("30", "1", by="expert", reason="read it twice"),
            streamer.Prior("h4", 0.9, 100),
            Label("31", "prompt", 1, worker_kind="model", worker_group="small"),
        ]
    if version > 2:
        found += [
            Label("checked", "h4", 1, team="north", system="mine"),
            streamer.Reject("checked", "h4", by="qa", reason="blurred", random=True),
            streamer.Ruling("32", str(truths[32]), by="qa", random=True),
            streamer.Guideline("v2", "Grades are stricter.", views=("grade",)),
            Label("0", "late", 1, "grade"),
        ]
    return [*found, Refresh()]


def read(version):
    """Return a format's pages, and what the release that wrote them said of the project."""
    stored = zstandard.decompress((FOLDER / f"{version}.msgpack.zst").read_bytes())
    return msgspec.msgpack.decode(stored)


def write(version):
    project = Project("stored")
    for event in events(version):
        project.apply(event)
    said = {
        "workers": list(project.workers()),
        "consensus": list(project.consensus()),
        "alerts": project.alerts(),
        "events": project.events,
    }
    stored = msgspec.msgpack.encode([project.snapshot(), said])
    with open(FOLDER / f"{version}.msgpack.zst", "xb") as file:
        file.write(zstandard.compress(stored, 19))


if __name__ == "__main__":
    write(int(sys.argv[1]))
