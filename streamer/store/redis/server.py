"""A connection to Redis or Redis Cluster, and the names of the keys there."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.exceptions import (
    NoPermissionError,
    ReadOnlyError,
    RedisClusterException,
    RedisError,
    ResponseError,
)
from redis.retry import Retry

from streamer.store.base import FORMAT, POSTS, StoreError, UnusableStore, check_format

_COMMIT = files(__package__).joinpath("commit.lua").read_text()
_TASKS = files(__package__).joinpath("tasks.lua").read_text()
_TAKE = "redis.call('HSET', KEYS[1], 'token', ARGV[1]) return redis.call('HGETALL', KEYS[1])"
# Taking a partition and emptying its outbox must work on a full server: they make room.
_EVEN_IF_FULL = "#!lua flags=allow-oom\n"
_RAISE = """if tonumber(redis.call('GET', KEYS[1]) or 0) < tonumber(ARGV[1]) then
redis.call('SET', KEYS[1], ARGV[1]) end"""
_CLAIM = """local holder = redis.call('GET', KEYS[1]) or ARGV[1]
if holder == ARGV[1] then redis.call('SET', KEYS[1], holder, 'PX', ARGV[2]) end return holder"""

logger = logging.getLogger(__name__)


class _Packer:
    """Hands a command straight to hiredis. The client's own packer visits each word in Python."""

    def pack(self, command: str, *words: Any) -> list[bytes]:
        whole: Any = (*command.split(), *words)  # hiredis's stub allows a single word
        return [hiredis.pack_command(whole)]


class Server:
    """The client, with the keys that belong to no partition."""

    def __init__(self, url: str, prefix: str) -> None:
        self.prefix = prefix
        self.partitions_key = f"{prefix}:partitions"
        self.homes_key = f"{prefix}:homes"
        self._format_key = f"{prefix}:format"
        self._may_run_info = True
        # The client's own retries would repeat a write whose reply was lost.
        options: dict[str, Any] = {
            "retry": Retry(NoBackoff(), 0),
            "socket_timeout": 15,
            "socket_connect_timeout": 3,
        }
        try:
            self.client: Any = redis.Redis.from_url(url, command_packer=_Packer(), **options)
        except ValueError:
            raise UnusableStore("--redis must look like redis://HOST:PORT or rediss://") from None
        with self.errors():
            about = self._hello()
            if int((version := about[b"version"].decode()).split(".")[0]) < 7:
                raise UnusableStore(f"Redis 7 or later is needed, not {version}")
            self.is_cluster = about[b"mode"] == b"cluster"
            if self.is_cluster:
                self.client.close()
                self.client = redis.RedisCluster.from_url(url, **options)
            self.check_format()
        self.commit = self.client.register_script("#!lua\n" + _COMMIT)
        self.acknowledge = self.client.register_script(_EVEN_IF_FULL + _COMMIT)
        self.take = self.client.register_script(_EVEN_IF_FULL + _TAKE)
        self.tasks = self.client.register_script(_TASKS)
        self.claim = self.client.register_script(_CLAIM)
        self._raise = self.client.register_script(_RAISE)

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Turn the client's errors into StoreError."""
        try:
            yield
        except (RedisError, RedisClusterException) as error:
            if isinstance(error, ReadOnlyError) and isinstance(self.client, redis.Redis):
                # After a failover the address leads to the new primary, and open connections to
                # the old one.
                self.client.connection_pool.disconnect(inuse_connections=False)
            raise StoreError(f"Redis: {error}") from error

    def mark_format(self) -> None:
        """Raise the marker to this version's format, so that older versions stop."""
        self._raise([self._format_key], [FORMAT])

    def partitions(self, *, posts: bool = False) -> list[int]:
        """Return the partitions that have keys, and perhaps the stand-in for refused posts."""
        return sorted(map(int, self.client.smembers(self.partitions_key))) + [POSTS] * posts

    def check_format(self) -> None:
        """Raise UnusableStore if a later version wrote the keys."""
        check_format(int(self.client.get(self._format_key) or 0), f"Redis ({self.prefix}:*)")

    def check_eviction(self) -> None:
        """Raise UnusableStore if a server may drop keys that have no expiry."""
        if not self._may_run_info:
            return
        if self.is_cluster:
            nodes = [self.client.get_redis_connection(n) for n in self.client.get_primaries()]
        for node in nodes if self.is_cluster else [self.client]:
            try:
                memory = node.info("memory")
            except ResponseError as error:  # denied to this user, or renamed
                if not (isinstance(error, NoPermissionError) or "unknown command" in str(error)):
                    raise
                logger.warning("Redis does not allow INFO, so check for noeviction yourself")
                self._may_run_info = False
                return
            if memory.get("maxmemory") and memory.get("maxmemory_policy", "").startswith("allkeys"):
                raise UnusableStore(
                    f"Redis has maxmemory-policy {memory['maxmemory_policy']}, so it would drop "
                    "parts of the state when it is full. Set it to noeviction."
                )

    def register(self, partition: int, projects: list[str]) -> None:
        """Let readers find a partition and, on a cluster, the projects that live there."""
        self.client.set(self._format_key, FORMAT, nx=True)
        self.client.sadd(self.partitions_key, partition)
        if self.is_cluster and projects:
            self.client.hset(self.homes_key, mapping=dict.fromkeys(projects, partition))

    def is_registered(self, partition: int, projects: Collection[str]) -> bool:
        """Say whether what `register` wrote is still there."""
        if not self.client.sismember(self.partitions_key, partition):
            return False
        if not (self.is_cluster and projects):
            return True
        return all(self.client.hmget(self.homes_key, list(projects)))

    def shard_key(self, partition: int, name: str) -> str:
        """Return the name of one of a partition's own keys."""
        return f"{self.prefix}:{{{partition}}}:{name}"

    def project_keys(self, project: str, partition: int) -> "ProjectKeys":
        """Return a project's keys. Only a cluster needs them to carry their partition's tag."""
        start = self.shard_key(partition, "") if self.is_cluster else f"{self.prefix}:"
        return ProjectKeys(start, project)

    def _hello(self) -> dict[bytes, Any]:
        """Ask what the server is, with the one command that every user may run."""
        reply = self.client.execute_command("HELLO")
        return reply if isinstance(reply, dict) else dict(zip(reply[::2], reply[1::2], strict=True))


class ProjectKeys:
    """The names of one project's keys."""

    def __init__(self, start: str, project: str) -> None:
        # Without a colon in the project's name, no two pairs of names give the same key.
        name = project.replace("%", "%25").replace(":", "%3A")
        self.project = f"{start}project:{name}"  # hash: head, summary, open alerts
        self.pages = f"{start}pages:{name}"  # hash
        self.tail = f"{start}tail:{name}"  # list
        self.waiting = f"{start}waiting:{name}"  # list
        self.worker = f"{start}worker:{name}:"  # and the worker's name: hash
        self.banned = f"{start}banned:{name}"  # set
        self.ranks = f"{start}ranks:{name}"  # sorted set of workers
        self.names = f"{start}names:{name}"  # sorted set of workers
        self.consensus = f"{start}consensus:{name}"  # hash
        self.items = f"{start}items:{name}:"  # and a status: sorted set
        self.alerts = f"{start}alerts:{name}"  # hash
        self.history = f"{start}history:{name}"  # sorted set of alert ids
        self.tasks = f"{start}tasks:{name}:"  # and a part, as tasks.py names them
