"""The one place that knows the concrete adapters. Each is imported only if it is used."""

from streamer.log.base import Log
from streamer.runtime.settings import BadSettings, Settings
from streamer.sinks.base import Sink
from streamer.store.base import Store


def open_log(settings: Settings, *, create: bool = True) -> Log:
    """Return the log. Without `create`, Kafka is not reached before the first append."""
    if settings.kafka:
        from streamer.log.kafka.log import KafkaLog

        log = KafkaLog(
            settings.kafka_client(),
            prefix=settings.prefix,
            group=settings.group or settings.prefix,
            partitions=settings.partitions,
            session_s=settings.kafka_session,
            registry_url=settings.schema_registry,
        )
        if create:
            log.create()
        return log
    from streamer.log.sqlite import SqliteLog

    return SqliteLog(settings.db, holds_store=not settings.redis)


def open_store(settings: Settings, *, create: bool = False) -> Store:
    """Connect to the store. Without `create`, a missing SQLite file is an error."""
    if settings.redis:
        from streamer.store.redis.store import RedisStore

        return RedisStore(settings.redis, settings.prefix)
    from streamer.store.sqlite.store import SqliteStore

    if not create and not settings.db.exists():
        raise BadSettings(f"{settings.db} does not exist; name the service's --db or --redis")
    return SqliteStore(settings.db)


def open_topics(settings: Settings) -> list[Sink]:
    """Return the sink that produces the output topics, if there is a Kafka to produce to."""
    if not settings.kafka:
        return []
    from streamer.sinks.kafka import KafkaSink

    return [KafkaSink(settings.kafka_client(), settings.prefix, settings.partitions)]
