"""Write a sample of the present store format: python -m tests.store.write_format

Run it once for each new format. The samples of released formats are never written again.
"""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import msgspec
import zstandard

from streamer.core.api.events import (
    Erase,
    Item,
    Label,
    Override,
    Prior,
    Retract,
    Ruling,
    UpdatePolicy,
)
from streamer.log.sqlite import SqliteLog
from streamer.runtime import hosted
from streamer.runtime import pipeline as loop
from streamer.runtime.pipeline import Pipeline
from streamer.runtime.settings import Settings
from streamer.runtime.wiring import open_store
from streamer.store.base import FORMAT
from tests.runtime import results
from tests.runtime.crowds import cut, evenly, mixed, other_kinds
from tests.servers import RedisServer
from tests.store.dump import redis_keys

SAMPLES = Path(__file__).with_name("formats")


def seen(store):
    """Return as plain values all that readers and the relay find in a store."""
    projects = {name: results.stored(store, name) for name in store.projects()}
    for name, project in projects.items():
        project["consensus"] = list(project["consensus"].values())
        project["by status"] = sorted(project["by status"])
        project["history"] = store.alerts(name, limit=10_000)
    rejected = [(r.reason, r.partition, r.offset, r.project) for r in store.rejected()]
    outbox = store.take(0).pending("hook", 10_000)
    found = {"projects": projects, "rejected": rejected, "outbox": outbox}
    return msgspec.json.decode(msgspec.json.encode(found))


def _consume(log, store, *, then_snapshot):
    pipeline = Pipeline(log, store, destinations=["hook"], refresh_after_s=0)
    pipeline.drain()
    if not then_snapshot:
        store.take(0)  # a consumer that has lost its partition leaves the tails as they are
    pipeline.close()


def main():
    # A shutdown always leaves a snapshot, and nothing else does.
    hosted.MIN_TAIL_S = hosted.MAX_TAIL_S = 1e9
    hosted._SHORT_TAIL_S = 0
    loop._READ_S = loop._FRESH_S = loop._BEHIND_S = 1e6  # so both stores get the same batches
    first, last = cut(evenly(mixed(items=60), other_kinds(items=12)), 2)
    extras = [
        Override("w01", "ban", "ann", "A decision to keep.", project="nominal"),
        Retract(id="never-sent", project="nominal"),
        Item("item-to-come", text="What an expert sees.", priority=2, project="nominal"),
        Ruling("item-2", "cat", by="ann", reason="A ruling to keep.", project="nominal"),
        Prior("w02", 0.9, 40, "elsewhere", project="nominal"),
        Erase("w03", project="nominal"),
        Label("item-1", "w02", "not a number", project="numeric"),
        UpdatePolicy({"subjective": True}, project="ordinal"),
        Override("w04", "ban", "ann", "A decision to take back.", project="nominal"),
        Override("w04", "undo", "ann", "Taken back.", project="nominal"),
    ]
    with tempfile.TemporaryDirectory() as scratch, RedisServer() as redis:
        settings = Settings(db=Path(scratch, "streamer.db"))
        with (
            closing(SqliteLog(settings.db, holds_store=False)) as log,  # both read every event
            closing(open_store(settings, create=True)) as in_sqlite,
            closing(open_store(replace(settings, redis=redis.url))) as in_redis,
        ):
            for events in (first + extras + last[:-200], last[-200:]):
                log.append(events)
                for store in (in_sqlite, in_redis):
                    _consume(log, store, then_snapshot=len(events) > 200)
            expected = seen(in_sqlite)
            assert seen(in_redis) == expected
        with closing(sqlite3.connect(settings.db)) as db:
            db.execute("VACUUM")
        files = {
            "sqlite": settings.db.read_bytes(),
            "redis.msgpack": msgspec.msgpack.encode(redis_keys(redis.url, settings.prefix)),
            "seen.json": msgspec.json.encode(expected),
        }
    folder = SAMPLES / str(FORMAT)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, content in files.items():
        (folder / f"{name}.zst").write_bytes(zstandard.compress(content, 19))


if __name__ == "__main__":
    main()
