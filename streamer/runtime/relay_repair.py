"""Put the compacted topics right after a delivery that came too late."""

from collections.abc import Callable, Sequence

import msgspec

from streamer.store.base import Message, Store, Topic


def current_messages(store: Store, sent: Sequence[Message]) -> list[Message]:
    """Return the store's present value, or a tombstone, for each item and worker in `sent`."""
    readers: dict[Topic, Callable[..., object]] = {
        Topic.CONSENSUS: store.item,
        Topic.WORKERS: store.worker,
    }
    keys = dict.fromkeys((m.topic, m.key) for m in sent if m.key and m.topic in readers)
    current = []
    for topic, key in keys:
        row = readers[topic](*msgspec.json.decode(key))
        current.append(Message(topic, key, None if row is None else msgspec.json.encode(row)))
    return current
