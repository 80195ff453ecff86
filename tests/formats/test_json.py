import io
import json
import os

import pytest

from streamer import Gold, Label, Policy, Retract, SetPolicy
from streamer.formats.files import open_answers
from streamer.formats.live import is_live, live_batches
from streamer.formats.reading import BadFile, Options
from streamer.formats.wire import encode_event
from tests.formats.reading import read, sample

LINE = '{"item": "i", "worker": "w", "label": "a"}\n'


def test_keys_are_matched_as_columns_are():
    assert read(sample("labels.jsonl")).votes == [
        ("img-1", "ana", "cat"),
        ("img-1", "chloé", "cat|dog"),
        ("7", "bo", None),
    ]
    named = read('{"p": 1, "q": 2, "r": 3}', item="p", worker="q", label=("r",))
    assert named.votes == [("1", "2", "3")]


def test_the_service_s_own_events_are_read_back():
    events = [
        SetPolicy(Policy(scale="ordinal"), project="p"),
        Gold("i", "1", project="p"),
        Label("i", "w", "2", "v", 1e9, 2.5, "t", "x1", project="p"),
        Retract(id="x1", project="p"),
    ]
    assert read(b"\n".join(map(encode_event, events))).events == events


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_array_reads_as_lines_do(encoding):
    lines = sample("labels.jsonl")
    array = json.dumps([json.loads(x) for x in lines.splitlines()], indent=2, ensure_ascii=False)
    assert read(array.encode(encoding)).events == read(lines.encode(encoding)).events
    assert len(read(array.encode(encoding)).events) == 3


@pytest.mark.parametrize("answer", ["null", "NaN", '""'])
def test_null_empty_and_nan_answers_are_skips(answer):
    assert read(LINE.replace('"a"', answer)).votes == [("i", "w", None)]


def test_nan_in_an_optional_field_means_that_it_is_not_known():
    line = LINE.replace("}", ', "time": NaN, "seconds": NaN, "topic": NaN}')
    assert read(line).events == [Label("i", "w", "a")]


def test_bad_lines_give_their_number_while_the_rest_is_read():
    found = read("oops\n" + LINE + "\n[1]\n" + "[" * 100_000 + '\n{"item": "i"}\n' + LINE)
    assert len(found.events) == 2
    assert [line for line, _ in found.bad] == [1, 4, 5, 6]


@pytest.mark.parametrize(
    ("content", "message"),
    [(f"[{LINE}, {LINE[:9]}", "not valid JSON at record 2"), ("[" * 100_000, "nested more than")],
    ids=["cut short", "deep"],
)
def test_a_broken_array_is_refused(content, message):
    with pytest.raises(BadFile, match=message):
        read(content)


def test_lines_on_a_pipe_are_passed_on_before_it_closes():
    reading, writing = os.pipe()
    with open(reading, "rb") as pipe, open(writing, "wb", buffering=0) as writer:
        writer.write((LINE + LINE[:9]).encode())
        assert is_live(pipe)
        batches = live_batches(pipe, Options())
        assert next(batches) == [(1, Label("i", "w", "a"))]
        writer.write(LINE[9:].replace('"a"', '"b"').encode() + b"oops")
        assert next(batches) == [(2, Label("i", "w", "b"))]
        writer.close()
        [[(line, error)]] = batches
    assert (line, "not valid JSON" in str(error)) == (3, True)


def test_a_file_on_standard_input_is_not_live():
    assert not is_live(io.BufferedReader(io.BytesIO(LINE.encode())))


@pytest.mark.parametrize(
    "grouped",
    [
        {"ana": "cat", "bo": "dog"},
        {"text": "Hi", "annotators": "ana, bo", "annotations": "cat,dog", "label": "cat"},
        {"raters": ["ana", "bo"], "labels": ["cat", "dog"]},
        {"annotations": {"ana": "cat", "bo": "dog"}},
        {"votes": [{"rater_id": "ana", "label": "cat"}, {"rater_id": "bo", "label": "dog"}]},
        [{"worker": "ana", "answer": "cat"}, {"worker": "bo", "answer": "dog"}],
    ],
)
def test_labels_may_be_grouped_under_their_item(grouped):
    votes = [(item, *vote) for item in "78" for vote in (("ana", "cat"), ("bo", "dog"))]
    for indent in (None, 1):
        assert read(json.dumps({"7": grouped, "8": grouped}, indent=indent)).votes == votes
    if isinstance(grouped, dict) and "ana" not in grouped:
        assert read(json.dumps([grouped | {"item": item} for item in "78"])).votes == votes


def test_known_answers_may_be_keyed_by_item_and_uneven_lists_are_a_bad_row():
    assert read('{"7": "cat", "8": 2}', open_answers).gold == [("7", "", "cat"), ("8", "", "2")]
    found = read('{"7": {"raters": "a,b", "labels": "x"}, "8": {"raters": "a", "labels": "x"}}')
    assert (found.votes, found.bad) == (
        [("8", "a", "x")],
        [(1, "raters has 2 values, but labels has 1")],
    )


def test_an_item_s_fields_are_not_taken_for_workers():
    keyed = {n: {"tweet": f"Day {n}", "mood": "ab"[n % 2]} for n in range(9)}
    with pytest.raises(BadFile, match="no worker column"):
        read(json.dumps(keyed))
