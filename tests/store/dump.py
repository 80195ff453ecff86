"""Everything that a store holds, read without the store's own code."""

import sqlite3
from contextlib import closing

import redis
import zstandard

_ZSTD = b"\x28\xb5\x2f\xfd"


def redis_client(url):
    """Return a client for a server or a cluster."""
    with redis.Redis.from_url(url) as probe:
        kind = redis.RedisCluster if probe.info()["cluster_enabled"] else redis.Redis
    return kind.from_url(url)


def redis_keys(url, prefix):
    """Return {key: (type, content)} for a server or a cluster."""
    client = redis_client(url)
    read = {
        b"string": lambda key: [client.get(key)],
        b"hash": lambda key: [
            part for pair in sorted(client.hgetall(key).items()) for part in pair
        ],
        b"list": lambda key: client.lrange(key, 0, -1),
        b"set": lambda key: sorted(client.smembers(key)),
        b"zset": lambda key: [
            part
            for member, score in client.zrange(key, 0, -1, withscores=True)
            for part in (repr(score).encode(), member)
        ],
    }
    with closing(client):
        types = {key: client.type(key) for key in sorted(client.scan_iter(f"{prefix}:*"))}
        return {key: (kind, read[kind](key)) for key, kind in types.items()}


def stored_bytes(settings):
    """Return every key and value, unpacked."""
    if settings.redis:
        found = redis_keys(settings.redis, settings.prefix)
        values = [part for key, (_, content) in found.items() for part in (key, *content)]
    else:
        with closing(sqlite3.connect(settings.db)) as db:
            tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            rows = [r for (t,) in tables for r in db.execute(f"SELECT * FROM {t}")]
        values = [v if isinstance(v, bytes) else str(v).encode() for row in rows for v in row]
    return b"\n".join(zstandard.decompress(v) if v.startswith(_ZSTD) else v for v in values)


def restore_keys(url, keys):
    """Write what `redis_keys` returned."""
    write = {b"string": "SET", b"hash": "HSET", b"list": "RPUSH", b"set": "SADD", b"zset": "ZADD"}
    with closing(redis_client(url)) as client:
        for key, (kind, content) in keys.items():
            client.execute_command(write[kind], key, *content)
