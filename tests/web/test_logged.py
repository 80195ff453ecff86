"""What the API accepts is what the consumer reads, and what it refuses costs it little."""

import json
import tracemalloc
from typing import get_args

import pytest
from fastapi import HTTPException
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.core.api.events import Event
from streamer.formats.wire import decode_event, encode_event
from streamer.web.api.body import JSON, JSON_LINES, MAX_BODY_BYTES, BadBatch, decode_batch

LABEL = {"item": "i", "worker": "w", "label": "cat"}
VALID = LABEL | {"accuracy": 0.5, "labels": 3, "scale": "tags", "policy": {}, "view": "v"}
VALID |= {"action": "ban", "by": "ann", "reason": "why"}
TIMES = {"time", "id_created", "item_created", "claimed_at", "deleted_at"}

offsets = st.sampled_from(["Z", "", "+23:59", "-12:00"])
numbers = st.integers(-1, 2**65) | st.floats(allow_nan=False, allow_infinity=False)
times = st.builds(lambda at, zone: at.isoformat() + zone, st.datetimes(), offsets) | numbers
texts = st.text(max_size=6) | st.sampled_from([" ", "[", "[]", "a|b", "1e3", " Model ", "http://a"])
keys = st.sampled_from(["start", "end", "x", "label", "scale", "classes"])
values = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=2),
    max_leaves=4,
)


@pytest.mark.parametrize("kind", get_args(Event), ids=lambda kind: kind.__name__)
def test_an_accepted_event_survives_the_log_unchanged(kind):
    names, accepted = st.sampled_from(kind.__struct_fields__), []
    fields = names.flatmap(lambda n: st.tuples(st.just(n), times if n in TIMES else values))

    @settings(max_examples=80)
    @given(st.lists(fields, max_size=2))
    def survives(changes):
        body = json.dumps(VALID | {"type": kind.__struct_config__.tag} | dict(changes))
        try:
            [event] = decode_batch(body.encode(), JSON, "named-in-the-query")
        except BadBatch:
            return
        accepted.append(event)
        assert decode_event(encode_event(event)) == event

    survives()
    assert accepted


@pytest.mark.parametrize("time", ["1969-12-31T23:59:59Z", "9999-01-01T00:00:00Z"])
def test_a_time_that_the_log_cannot_hold_gets_422(api, time):
    answer = api.request("POST", "/v1/events", json=LABEL | {"time": time})
    assert answer.status_code == 422
    assert "between the years 1970 and 5138" in answer.json()["error"]


@pytest.mark.parametrize(("media", "row"), [(JSON, b"0,"), (JSON_LINES, b"0\n")])
def test_a_body_of_millions_of_rows_is_refused_before_they_are_built(media, row):
    body = b"[" + row * (MAX_BODY_BYTES // 2 - 2) + b"0]"
    tracemalloc.start()
    try:
        with pytest.raises(HTTPException, match="413"):
            decode_batch(body, media, "p")
        assert tracemalloc.get_traced_memory()[1] < 2 * MAX_BODY_BYTES
    finally:
        tracemalloc.stop()
