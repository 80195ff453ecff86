import csv
import io
import json
from contextlib import contextmanager

import pytest

from tests.web.support import ODD_NAMES, Api, crowd


@pytest.fixture(scope="module")
def pets(url, http):
    api = Api(url, "pets", http)
    api.send([*crowd(), {"item": "lonely", "worker": "w0", "label": "cat"}, {"type": "refresh"}])
    return api


@contextmanager
def following(api, headers=None, **query):
    """Yield a function that returns the stream's next event as (id, alert or None)."""
    with api.http.stream("GET", api.link("/v1/alerts/stream", **query), headers=headers) as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        lines = stream.iter_lines()

        def receive():
            fields = dict(line.split(": ", 1) for line in iter(lines.__next__, ""))
            return fields["id"], json.loads(fields.get("data", "null"))

        yield receive


def test_the_check_refuses_a_spammer_and_says_why(pets):
    check = pets.get("check", worker="spammer")
    assert (check["allowed"], check["status"], check["gold_due"]) == (False, "banned", False)
    assert check["reason"] == pets.get("worker", worker="spammer")["message"] != ""
    assert pets.get("check", worker="w1")["allowed"]


def test_the_check_s_reason_can_be_shown_to_the_worker_since_it_gives_no_gold_away(api):
    events = crowd()
    truth = {event["item"]: event["label"] for event in events if event["worker"] != "spammer"}
    api.send([{"type": "gold", "item": item, "label": label} for item, label in truth.items()])
    api.send(events)
    check = api.request("GET", "/v1/check", worker="spammer")
    assert check.json()["status"] == "banned"
    assert "img-" not in check.text
    assert api.get("worker", worker="spammer")["history"][0]["evidence"]["examples"]


def test_a_worker_with_no_record_is_allowed_and_offered_gold(api):
    policy = {"type": "policy", "policy": {"gold": {"schedule": "initial"}}}
    api.send([policy, {"type": "gold", "item": "known", "label": "cat"}])
    assert api.get("check", worker="stranger") == {
        "allowed": True,
        "status": "new",
        "reason": "",
        "known_project": True,
        "gold_due": True,
        "gold_item": "known",
    }


@pytest.mark.parametrize(
    ("path", "query", "count"),
    [
        ("workers", {}, 6),
        ("workers", {"order": "name"}, 6),
        ("workers", {"order": "name", "status": "banned"}, 1),
        ("items", {}, 91),
    ],
)
def test_small_pages_add_up_to_the_whole_list(pets, path, query, count):
    whole = pets.get(path, **query, limit=1000)
    assert (len(whole["rows"]), whole["next"]) == (count, None)
    assert pets.all_rows(path, **query, limit=2) == whole["rows"]


def test_the_riskiest_worker_comes_first(pets):
    assert pets.get("workers", limit=1)["rows"][0]["worker"] == "spammer"


def test_open_items_say_how_many_labels_they_need(pets):
    rows = {row["item"]: row for row in pets.all_rows("items", status="open")}
    assert rows["lonely"]["needs"] >= 1
    assert len(rows) == pets.get("project")["plan"]["items"]


def test_the_summary_names_the_best_workers(pets):
    best = pets.get("project")["views"][""]["best_workers"]
    assert best and "spammer" not in best


@pytest.mark.parametrize("path", ["/v1/items", "/v1/workers", "/items"])
def test_an_invented_cursor_is_refused(pets, path):
    assert pets.request("GET", path, after="nonsense").status_code == 422


def test_an_unknown_name_gets_404_and_is_quoted(pets):
    answer = pets.request("GET", "/v1/worker", worker="nobody")
    assert answer.status_code == 404
    assert answer.json() == {"error": "project 'pets' has no worker 'nobody'"}
    assert pets.request("GET", "/v1/workers", project="pest").status_code == 404


@pytest.mark.parametrize("name", ODD_NAMES)
def test_any_text_works_as_a_name(url, http, name):
    api = Api(url, name, http)
    api.send([{"item": name, "view": name, "worker": name, "label": "cat"}])
    assert api.get("item", item=name, view=name)["project"] == name
    assert api.decide(name, "ban").status_code == 202
    assert not api.get("check", worker=name)["allowed"]
    assert api.request("GET", "/worker", worker=name).status_code == 200


def test_the_export_keeps_formulas_as_text(api):
    api.send([{"item": "=1+1", "worker": "@w", "label": "-3"}])
    (item,) = csv.DictReader(io.StringIO(api.request("GET", "/v1/consensus.csv").text))
    (worker,) = csv.DictReader(io.StringIO(api.request("GET", "/v1/workers.csv").text))
    assert (item["item"], item["label"], worker["worker"]) == ("'=1+1", "-3", "'@w")


def test_alerts_page_in_both_orders(api):
    api.send(crowd("first") + crowd("second", first=100) + crowd("third", first=200))
    oldest = api.all_rows("alerts", limit=1)
    assert [a["worker"] for a in oldest if a["kind"] == "spam"] == ["first", "second", "third"]
    assert api.all_rows("alerts", order="newest", limit=2) == oldest[::-1]


def test_the_stream_resumes_after_the_last_id_and_misses_nothing(api):
    with following(api) as receive:
        last_id, _ = receive()
    api.send(crowd("first") + crowd("second", first=100))
    history = api.all_rows("alerts")
    assert len(history) >= 2
    for alert in history:
        with following(api, {"Last-Event-ID": last_id}) as receive:
            receive()
            last_id, received = receive()
        assert (last_id, received) == (alert["id"], alert)


def test_a_new_stream_gives_only_new_alerts_even_after_its_place_is_erased(api):
    api.send(crowd("old"))
    with following(api) as receive:
        receive()
        api.send(crowd("erased", first=100))
        for alert in [a for a in api.all_rows("alerts") if a["worker"] == "erased"]:
            assert receive()[1] == alert
        api.request("DELETE", "/v1/worker", worker="erased").raise_for_status()
        api.send(crowd("new", first=200))
        assert receive()[1]["worker"] == "new"
