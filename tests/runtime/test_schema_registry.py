"""Records that a Schema Registry's serializers frame, on a real broker and a stand-in registry."""

import io
import json
from dataclasses import replace
from datetime import UTC, datetime

import fastavro

from streamer.core.api.events import Label
from streamer.formats.wire import encode_event
from streamer.runtime.rebuild_request import ask
from tests.servers import wait_until
from tests.servers.http import answering

PET = {"type": "enum", "name": "Pet", "symbols": ["cat", "dog"]}
FIELDS = {
    "project": "string",
    "item": "long",
    "worker": "bytes",
    "label": ["null", "Pet"],
    "view": ["null", "string"],
    "time": {"type": "long", "logicalType": "timestamp-millis"},
}
AVRO = {
    "type": "record",
    "name": "L",
    "fields": [{"name": k, "type": v} for k, v in FIELDS.items()],
}
SCHEMAS = {
    "/schemas/ids/1": {"schemaType": "JSON", "schema": "{}"},
    "/schemas/ids/2": {
        "schema": json.dumps(AVRO),
        "references": [{"name": "Pet", "subject": "a/pet", "version": 1}],
    },
    "/subjects/a%2Fpet/versions/1": {"schema": json.dumps(PET)},
    "/schemas/ids/3": {"schemaType": "PROTOBUF", "schema": "message L {}"},
}
LABELS = [
    Label(n // 3, f"w{n % 3}", "cat", time=1_700_000_000 + n, project="pets") for n in range(9)
]


def framed(number, payload):
    return b"\0" + number.to_bytes(4) + payload


def as_avro(label):
    named, stream = {}, io.BytesIO()
    fastavro.parse_schema(PET, named)
    fields = {"project": "pets", "item": int(label.item), "worker": label.worker.encode()}
    fields |= {"label": label.label, "view": None, "time": datetime.fromtimestamp(label.time, UTC)}
    fastavro.schemaless_writer(stream, fastavro.parse_schema(AVRO, named), fields)
    return stream.getvalue()


def produce(full, values):
    producer = full.producer()
    for value in values:
        producer.send(full.topic, value, b"pets")
    producer.flush()


def reasons(full):
    return [rejected.reason for rejected in sorted(full.store.rejected(), key=lambda r: r.offset)]


def test_framed_json_needs_no_registry_and_avro_asks_for_one(full):
    produce(full, [*(framed(1, encode_event(e)) for e in LABELS), framed(2, as_avro(LABELS[0]))])
    full.expect(LABELS)
    full.pipeline().drain()
    full.check_store()
    assert reasons(full) == ["schema 2 is not JSON; for Avro, run with --schema-registry URL"]


def test_avro_is_read_and_waits_for_its_registry(full, caplog):
    trouble = [(404, {"error_code": 404})]  # as a proxy might say

    def answer(path, headers, _):
        if trouble or headers["authorization"] != "Basic a2V5OnNlc2FtZQ==":
            return trouble[0] if trouble else (401, {"error_code": 401})
        return (200, SCHEMAS[path]) if path in SCHEMAS else (404, {"error_code": 40403})

    first, good = as_avro(LABELS[0]), [framed(2, as_avro(label)) for label in LABELS[1:]]
    bad = {
        framed(2, first[:-3]): "not valid Avro",
        framed(2, first + b"x"): "left over",
        framed(3, b"\0\n"): "is PROTOBUF",
        framed(4, first): "no schema 4",
        b"\0\0": "no payload",
    }
    produce(full, [framed(1, encode_event(LABELS[0])), *bad, *good])
    full.expect(LABELS)
    with answering(answer) as url:
        settings = replace(full.settings, schema_registry=url.replace("//", "//key:sesame@"))
        with full.service(settings) as service:
            wait_until(lambda: "Schema Registry answered HTTP 404" in caplog.text, "the warning")
            assert full.applied() == 0
            trouble.clear()
            full.check()
            ask(service.store, "pets", 60)
            full.check_store()
    assert all(words in reason for words, reason in zip(bad.values(), reasons(full), strict=True))
    assert "sesame" not in caplog.text
