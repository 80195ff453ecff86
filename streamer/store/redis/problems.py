"""The lists of rejected events and refused deliveries, which each partition keeps."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec.json import decode

from streamer.store.base import KEPT_REJECTED, ProjectWrite, Rejected
from streamer.store.erasure import is_removed
from streamer.store.redis.server import Server
from streamer.store.rows import PROBLEMS, to_json

ALL = ""  # the field of the total over all projects; no project has this name

Command = tuple[str, str, Sequence[object]]  # name, key, arguments


def keeping(server: Server, partition: int, records: Sequence[Rejected]) -> Iterator[Command]:
    """Yield the commands that list and count rejected events."""
    kept = server.shard_key(partition, "rejected")
    yield "LPUSH", kept, [to_json(record) for record in records[-KEPT_REJECTED:]]
    yield "LTRIM", kept, (0, KEPT_REJECTED - 1)
    yield from counting(server, partition, records)


def counting(server: Server, partition: int, records: Sequence[Rejected]) -> Iterator[Command]:
    """Yield the commands that add rejected events to the totals."""
    totals: Counter[str] = Counter()
    for record in records:
        totals.update(dict.fromkeys((record.project or ALL, ALL), record.events))
    for field, count in totals.items():
        yield "HINCRBY", server.shard_key(partition, "rejected_totals"), (field, count)


def forget(
    server: Server, writes: Sequence[ProjectWrite], own: int, call: Callable[..., None]
) -> None:
    """Remove the records that go with erasures and deletions, from every partition.

    The owner's are removed by `call`, in its commit. The others may be on other nodes, so they go
    at once; if the commit then fails, the same removal comes again.
    """
    client = server.client
    for partition in server.partitions(posts=True):
        run = call if partition == own else client.execute_command
        for name, kind in PROBLEMS.items():
            key = server.shard_key(partition, name)
            for body in client.lrange(key, 0, -1):
                if is_removed(decode(body, type=kind), writes):
                    run("LREM", key, 1, body)
        totals = server.shard_key(partition, "rejected_totals")
        for write in writes:
            if write.deleted and (count := client.hget(totals, write.project)):
                run("HDEL", totals, write.project)
                run("HINCRBY", totals, ALL, -int(count))
