"""Whatever a file holds, a reader gives events, bad rows or BadFile, and never another error."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer import BadEvent, Policy
from streamer.formats.files import open_answers, open_items, open_labels, open_rulings
from streamer.formats.label_studio import read_webhook
from streamer.formats.reading import BadFile
from streamer.formats.wire import decode_event, encode_event
from tests.formats.reading import SAMPLES, read

PIECES = [
    *(bytes([byte]) for byte in b'",;\t|\n\r\0\xff\\[]{}:- '),
    *(b"\xff\xfe", b"\xef\xbb\xbf", b"\\ud800", b"null", b"NaN", b"inf", b"1e999", b"9" * 5_000),
    *(b"item", b"label", b"01/02/2024", b"0001-01-01T00:00+23:00", b"9999-12-31 23:59 -2359"),
    "²٣İ".encode(),
]
pieces = st.sampled_from(PIECES) | st.binary(max_size=4)
edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), pieces), min_size=1, max_size=5)
scales = [{"policy": Policy(scale=scale)} for scale in ("numeric", "tags", "boxes", "pair")]
options = st.sampled_from([{}, {}, {"wide": True}, {"wide": True, "no_header": True}, *scales])
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("id"), inner),
    max_leaves=3,
)


def assert_sendable(events):
    assert [decode_event(encode_event(event)) for event in events] == events


def survive(content, **options):
    for opener in (open_labels, open_answers, open_items, open_rulings):
        with suppress(BadFile):
            assert_sendable(read(content, opener, **options).events)


def places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from places(child)


@given(st.binary(max_size=100) | st.lists(pieces, max_size=30).map(b"".join))
def test_no_bytes_crash_a_reader(content):
    survive(content)
    with suppress(BadEvent):
        read_webhook(content, "p")


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.iterdir()))
@settings(max_examples=40)
@given(edits, options)
def test_no_damage_crashes_a_reader(name, edits, options):
    content = (SAMPLES / name).read_bytes()
    for share, cut, piece in edits:
        at = int(share * len(content))
        content = content[:at] + piece + content[at + cut :]
    survive(content, **options, label=("kind",) if name == "appen.csv" else ())


@settings(max_examples=200)
@given(st.integers(0, 1_000), junk)
def test_no_value_crashes_label_studio_s_readers(number, value):
    tasks = json.loads((SAMPLES / "label-studio.json").read_text())
    annotations = tasks[0]["annotations"]
    spots = list(places(tasks[:1]))[1:]
    parent, key = spots[number % len(spots)]
    parent[key] = value
    survive(json.dumps(tasks))
    with suppress(BadEvent):
        body = json.dumps({"action": "ANNOTATIONS_CREATED", "annotation": annotations})
        assert_sendable(read_webhook(body.encode(), "p").events)


@pytest.mark.parametrize(
    "name", [*sorted(path.name for path in SAMPLES.glob("*.jsonl")), "sagemaker.json"]
)
def test_no_value_crashes_a_platform_s_reader(name):
    records = [json.loads(line) for line in (SAMPLES / name).read_text().splitlines()]
    for parent, key in list(places(records)):
        usual = parent[key]
        for parent[key] in (None, 7, "\ud800", [], [7], [[]], [{}], {"a": []}):
            with suppress(BadFile):
                assert_sendable(read("\n".join(map(json.dumps, records))).events)
        parent[key] = usual
