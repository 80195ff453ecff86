"""What the engine outputs for seeded streams. Run this module to renew the record."""

import json
from collections import Counter
from hashlib import sha256
from pathlib import Path

import msgspec

from streamer import Alert, Consensus, Project, WorkerRecord
from tests.core.histories import SCALES, history

RECORD = Path(__file__).with_name("recorded.json")
STREAMS = {f"{scale} {seed}": (f"{scale} {seed}", scale) for scale in SCALES for seed in (1, 2)}
STREAMS |= {"many classes": (3, "nominal", 24), "many grades": (3, "ordinal", 24)}


def gist(output):
    """Leave out the last digits, which differ between processors."""
    match output:
        case Consensus():
            return (
                output.item,
                output.view,
                output.label,
                output.status,
                round(output.confidence, 2),
            )
        case WorkerRecord():
            return (
                output.worker,
                output.status,
                output.labels,
                round(output.accuracy, 2),
                output.held,
            )
        case Alert():
            return output.id, output.kind, output.state, output.worker, output.item, output.event
    return msgspec.structs.astuple(output)


def outcome(name):
    """Return how many outputs of each type a stream gives, and a digest of each type's."""
    outputs, refused, _ = Project().apply_many(history(*STREAMS[name]))
    counts = Counter(type(output).__name__ for output in outputs)
    found = {"refused": [place for place, _ in refused]}
    for kind, count in sorted(counts.items()):
        gists = [gist(output) for output in outputs if type(output).__name__ == kind]
        found[kind] = f"{count} {sha256(msgspec.json.encode(gists)).hexdigest()[:16]}"
    return found


if __name__ == "__main__":
    lines = (f" {json.dumps(name)}: {json.dumps(outcome(name))}" for name in STREAMS)
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
