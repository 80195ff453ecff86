"""Write the stores in which release c3a9a9e let correct gold turn a consensus upside down.

Run this file from an empty folder, with a checkout of that release as PYTHONPATH.
"""

import random
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import msgspec
import zstandard

from streamer import Erase, Gold, Label, Override, Refresh, Retract, SetPolicy
from streamer.runtime.pipeline import Pipeline
from streamer.runtime.settings import Settings
from streamer.runtime.wiring import open_log, open_store
from streamer.store.base import all_consensus
from tests.servers import RedisServer
from tests.store.dump import redis_keys

CLASSES = ("finch", "wren")
ITEMS, HARD = 150, 10  # the crowd has the first few wrong


def truth(number):
    return CLASSES[number % 2]


def history():
    """Return the events before a snapshot, and those after it."""
    chance, labels = random.Random(1), []
    for item in range(ITEMS):
        for worker in range(15):
            right = chance.random() < (0.15 if item < HARD else 0.85)
            labels.append(Label(item, f"w{worker}", truth(item + (not right)), project="birds"))
        labels.append(Label(item, "always-wren", "wren", project="birds"))
    first = [SetPolicy({"classes": CLASSES}, project="birds"), *labels[:2_000]]
    first += [Override("w1", "ban", "lead", "Shares an account.", project="birds")]
    first += [Erase("w14", project="birds"), Retract(id="early", project="birds")]
    last = [label for label in labels[2_000:] if label.worker != "w14"]
    last += [Override("w2", "trust", "lead", "On the staff.", project="birds")]
    last += [Retract(item="20", worker="w3", project="birds"), Retract(item="21", project="birds")]
    last += [Gold(item, truth(item), project="birds") for item in range(3)]
    return first, [*last, Refresh(project="birds")]


def write(folder, ending):
    with tempfile.TemporaryDirectory() as scratch, RedisServer() as redis:
        settings = Settings(db=Path(scratch, "streamer.db"))
        with (
            closing(open_log(settings)) as log,
            closing(open_store(settings, create=True)) as in_sqlite,
            closing(open_store(replace(settings, redis=redis.url))) as in_redis,
        ):
            for events, killed in zip(history(), (False, ending == "killed"), strict=True):
                log.append(events)
                for store in (in_sqlite, in_redis):
                    with closing(Pipeline(log, store, refresh_after_s=0)) as pipeline:
                        pipeline.drain()
                        if killed:
                            store.take(0)  # so that it cannot write its last snapshot
            right = [r.label == truth(int(r.item)) for r in all_consensus(in_redis, "birds")]
            print(f"{ending}: {sum(right)} of {len(right)} right")
        with closing(sqlite3.connect(settings.db)) as db:
            db.execute("VACUUM")
        keys = msgspec.msgpack.encode(redis_keys(redis.url, settings.prefix))
        for name, content in {"sqlite": settings.db.read_bytes(), "redis.msgpack": keys}.items():
            (folder / f"{ending}.{name}.zst").write_bytes(zstandard.compress(content, 19))


if __name__ == "__main__":
    for how in ("stopped", "killed"):
        write(Path(__file__).with_name("formats") / "1", how)
