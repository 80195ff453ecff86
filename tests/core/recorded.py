"""What the engine outputs for seeded streams. Run this module to renew the record."""

import json
from functools import cache
from pathlib import Path

import msgspec
import zstandard

from streamer import Alert, Consensus, Project, WorkerRecord
from tests.core.histories import SCALES, history

RECORD = Path(__file__).with_name("recorded.json.zst")
STREAMS = {f"{scale} {seed}": (f"{scale} {seed}", scale) for scale in SCALES for seed in (1, 2)}
STREAMS |= {"many classes": (3, "nominal", 24), "many grades": (3, "ordinal", 24)}
FIELDS = {
    Consensus: ("item", "view", "label", "status", "confidence"),
    WorkerRecord: ("worker", "status", "labels", "accuracy", "held"),
    Alert: ("id", "kind", "state", "worker", "item", "event"),
}


def outcome(name):
    """Return a stream's refusals, and then its outputs, each as its type and its main fields."""
    outputs, refused, _ = Project().apply_many(history(*STREAMS[name]))
    found = [{"refused": place} for place, _ in refused]
    for output in outputs:
        fields = FIELDS.get(type(output), output.__struct_fields__)
        found.append({"type": type(output).__name__} | {x: getattr(output, x) for x in fields})
    return msgspec.to_builtins(found)


@cache
def recorded():
    return json.loads(zstandard.decompress(RECORD.read_bytes()))


if __name__ == "__main__":
    text = json.dumps({name: outcome(name) for name in STREAMS})
    RECORD.write_bytes(zstandard.compress(text.encode(), 19))
