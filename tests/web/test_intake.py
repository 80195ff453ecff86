"""What the API accepts reaches the engine unchanged, and what it refuses is listed."""

import json
import tracemalloc
from datetime import UTC

import pytest
from fastapi import HTTPException
from hypothesis import example, given, settings
from hypothesis import strategies as st

from streamer.formats.wire import decode_event, encode_event
from streamer.web.api.body import JSON, JSON_LINES, BadBatch, decode_batch

names = st.text(min_size=1, max_size=6) | st.integers() | st.sampled_from([7.0, "[", " a", "a|b"])
numbers = st.floats(allow_nan=False, allow_infinity=False) | st.integers()
times = (
    st.datetimes(timezones=st.sampled_from([None, UTC])).map(lambda time: time.isoformat())
    | st.floats(0, 2e14)
    | st.floats(0, 2e14).map(str)
    | st.none()
)
boxes = st.fixed_dictionaries({"x": numbers, "label": names})
labels = st.none() | st.booleans() | names | numbers | st.lists(names | numbers | boxes, max_size=3)


def event(kind, optional, **required):
    return st.fixed_dictionaries({"type": st.just(kind), **required}, optional=optional)


WHERE = {"view": names, "project": names, "time": times}
LABEL = WHERE | dict.fromkeys(("id", "topic", "worker_group", "left"), names) | {"seconds": numbers}
ITEM = {"text": names, "views": st.lists(names, max_size=2), "priority": st.floats(-9, 9)}
POLICY = st.fixed_dictionaries({}, optional={"classes": st.lists(names | numbers, max_size=3)})
events = st.one_of(
    event("label", LABEL | {"id_created": times}, item=names, worker=names, label=labels),
    event("gold", WHERE | {"claim": names, "claimed_at": times}, item=names, label=labels),
    event("ruling", WHERE | {"by": names}, item=names, label=labels),
    event("item", WHERE | ITEM, item=names),
    event("prior", WHERE, worker=names, accuracy=st.floats(0, 1), labels=st.floats(0, 99)),
    event("retract", WHERE | {"worker": names, "deleted_at": times}, item=names),
    event("override", WHERE, worker=names, action=st.just("ban"), by=names, reason=names),
    event("policy", WHERE, policy=POLICY),
)
VOTE = {"item": "a", "worker": "w", "label": "cat"}


@settings(max_examples=600)
@given(events, st.sampled_from(["default", "pets"]))
@example(VOTE | {"time": "1969-12-31T00:00:00Z"}, "pets")
@example(VOTE | {"time": "9999-01-01T00:00:00Z"}, "pets")
@example(VOTE | {"label": [{'"': '"' * 40}] * 2_000}, "pets")
def test_whatever_is_accepted_survives_the_log_unchanged(fields, project):
    try:
        [accepted] = decode_batch(json.dumps(fields).encode(), JSON, project)
    except BadBatch:
        return
    assert decode_event(encode_event(accepted)) == accepted


@pytest.mark.parametrize(
    ("start", "row", "end", "media"), [(b"[", b"0,", b"0]", JSON), (b"", b"0\n", b"", JSON_LINES)]
)
def test_too_many_rows_are_refused_before_they_are_built(start, row, end, media):
    with pytest.raises(BadBatch):
        decode_batch(start + row * 9_999 + end, media, "p")
    with pytest.raises(HTTPException):
        decode_batch(start + row * 10_001 + end, media, "p")
    body = start + row * 4_000_000 + end
    tracemalloc.start()
    try:
        with pytest.raises(HTTPException, match="at most 10,000 events"):
            decode_batch(body, media, "p")
        assert tracemalloc.get_traced_memory()[1] < len(body)
    finally:
        tracemalloc.stop()


def test_problems_count_refused_posts_and_rejections_by_cause(api):
    assert api.request("GET", "/v1/problems").status_code == 404
    assert api.request("POST", "/v1/events", json=[VOTE, {"item": "a", "label": 1}]).is_error
    assert api.get("problems")["total"] == 2
    wrong = [VOTE | {"item": f"i{n}", "label": f"kind {n}"} for n in range(120)]
    api.send([{"type": "policy", "policy": {"classes": ["cat", "dog"]}}, *wrong])
    problems = api.get("problems", limit=5)
    assert (problems["total"], len(problems["rejected"])) == (122, 5)
    assert [cause["count"] for cause in problems["causes"]] == [*[1] * 10, 110, 2]
    assert problems["causes"][-1]["reason"] == "worker is missing or empty"


def test_each_unknown_class_has_its_own_count(api):
    labels = ["yak"] * 3 + ["emu"] * 2 + ["gnu"]
    wrong = [VOTE | {"item": f"i{n}", "label": label} for n, label in enumerate(labels)]
    api.send([{"type": "policy", "policy": {"classes": ["cat", "dog"]}}, *wrong])
    causes = [(c["reason"].split("'")[1], c["count"]) for c in api.get("problems")["causes"]]
    assert causes == [("yak", 3), ("emu", 2), ("gnu", 1)]


def test_a_refused_post_counts_its_events_under_the_projects_in_its_body(api):
    one, two = f"{api.project} 1", f"{api.project} 2"
    body = [VOTE | {"project": one}] * 49 + [{"project": one}] + [VOTE | {"project": two}] * 7
    assert api.request("POST", "/v1/events", json=body, project=None).status_code == 422
    assert [api.get("problems", project=name)["total"] for name in (one, two)] == [50, 7]
    assert api.request("GET", "/v1/problems", project="default").status_code == 404
