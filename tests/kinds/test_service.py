"""Each new kind from end to end: through the service's routes, and through `replay`."""

import csv
import io
import json

import msgspec
import pytest
from typer.testing import CliRunner

from streamer import Item
from streamer.cli.main import app
from streamer.core.api.shapes import parse_objects
from streamer.simulate.crowd import simulate
from tests.formats.reading import read
from tests.kinds.jobs import is_right
from tests.web.conftest import api, http, url

__all__ = ["api", "http", "url"]

pytestmark = pytest.mark.parametrize("scale", ["tags", "spans", "boxes", "pair"])

ABOUT = {"text": "Ann met Bo in Rome. " * 16, "width": 800, "height": 800}


def small_crowd(scale):
    """One of the eight workers answers at random, and one always the same."""
    return simulate(2, scale=scale, items=50, workers=8, spammers=1 / 4, biased=0)


def as_annotations(tasks):
    """Return imported tasks as Label Studio exports them once a person has accepted each."""
    return [
        {
            "id": number,
            "data": task["data"],
            "annotations": [
                {"id": number, "completed_by": 1, "result": task["predictions"][0]["result"]}
            ],
        }
        for number, task in enumerate(tasks, 1)
    ]


def test_the_service_bans_reviews_rules_erases_and_exports(scale, api):
    crowd = small_crowd(scale)
    (spammer,) = (name for name, kind in crowd.kinds.items() if kind == "constant")
    items = [Item(item, **ABOUT) for item, _ in crowd.truth]
    events = [msgspec.to_builtins(event) | {"project": api.project} for event in crowd.events]
    api.send([*events, *({**msgspec.to_builtins(each), "project": api.project} for each in items)])
    api.send([{"type": "refresh"}])

    assert not api.get("check", worker=spammer)["allowed"]
    rows = {row["item"]: row for row in api.all_rows("items")}
    assert sum(is_right(scale, rows[i]["label"], t) for (i, _), t in crowd.truth.items()) >= 38
    if scale == "pair":
        ranks = api.get("ranking")["rows"]
        assert [r["score"] for r in ranks] == sorted((r["score"] for r in ranks), reverse=True)
        assert all(rank["low"] < rank["score"] < rank["high"] for rank in ranks)
    else:
        for row in rows.values():
            assert len(row["object_confidences"]) == len(parse_objects(scale, row["label"]))

    doubtful = api.get("review")["rows"][0]["item"]
    truth = crowd.truth[doubtful, ""]
    ruling = {"label": truth if scale == "pair" else json.loads(truth), "by": "ann"}
    api.request("POST", "/v1/rulings", json=ruling, item=doubtful).raise_for_status()
    detail = api.get("detail", item=doubtful)
    assert (detail["consensus"]["label"], detail["consensus"]["ruled"]) == (truth, True)
    for page in ("/project", "/review", "/items", "/worker", "/worker/labels", "/item"):
        api.request("GET", page, item=doubtful, worker=spammer).raise_for_status()

    api.request("DELETE", "/v1/worker", worker=spammer).raise_for_status()
    api.send([{"type": "refresh"}])
    votes = list(csv.DictReader(io.StringIO(api.request("GET", "/v1/votes.csv").text)))
    assert {vote["worker"] for vote in votes} == set(crowd.kinds) - {spammer}

    tasks = api.get("label-studio.json")
    consensus = {row["item"]: row["label"] for row in api.all_rows("items")}
    returned = read(json.dumps(as_annotations(tasks)))
    assert not returned.bad and len(returned.labels) > 30
    for label in returned.labels:
        expected = consensus[tasks[int(label.item) - 1]["data"]["item"]]
        if scale == "boxes":  # 800 pixels are 100 percent
            sides = [8 * box.width for box in parse_objects(scale, label.label)]
            assert sides == pytest.approx([box.width for box in parse_objects(scale, expected)])
        else:
            assert is_right(scale, label.label, expected)


def test_replay_scores_the_kind_against_a_truth_and_a_vote(scale, tmp_path):
    crowd, labels, truth = small_crowd(scale), tmp_path / "labels.jsonl", tmp_path / "truth.csv"
    labels.write_bytes(msgspec.json.Encoder().encode_lines(crowd.events[1:]))
    with truth.open("w", newline="") as file:
        rows = [(item, answer) for (item, _), answer in crowd.truth.items()]
        csv.writer(file).writerows([("item", "truth"), *rows])
    words = ["replay", labels, "--scale", scale, "--truth", truth, "--out", tmp_path / "out"]
    result = CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)
    assert result.exit_code == 0, result.output

    with (tmp_path / "out" / "consensus.csv").open(newline="") as file:
        found = list(csv.DictReader(file))
    right = sum(is_right(scale, row["label"], crowd.truth[row["item"], ""]) for row in found)
    assert f"{right / len(found):.1%}" in result.output
    assert ("F1 0.9" in result.output) == (scale != "pair")
