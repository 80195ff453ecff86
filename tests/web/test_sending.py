import json
import sys

import pytest

from streamer.log.base import LogError
from streamer.web.api.body import MAX_BATCH_EVENTS, MAX_BODY_BYTES
from streamer.web.server import serving
from tests.servers import wait_until
from tests.web.support import OPEN, Api, backend_in

JSON = {"Content-Type": "application/json"}
LINES = {"Content-Type": "application/x-ndjson"}
LABEL = {"item": "i", "worker": "w", "label": "cat"}


def post(api, content, headers=JSON):
    return api.request("POST", "/v1/events", content=content, headers=headers, wait=True)


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (json.dumps(LABEL, indent=2), JSON),
        (f" \n[{json.dumps(LABEL)}]", {"Content-Type": "Application/JSON; charset=utf-8"}),
        (f"\ufeff{json.dumps(LABEL)}\r\n\r\n", LINES),
    ],
    ids=["one", "array", "lines"],
)
def test_every_form_of_body_gives_the_same_label(api, body, headers):
    assert post(api, body, headers).json() == {"accepted": 1, "applied": True}
    assert api.get("item", item="i")["label"] == "cat"


def test_an_event_that_names_its_project_goes_there(api):
    api.send([LABEL | {"project": "named"}])
    assert api.get("project", project="named")["labels"] == 1
    assert api.request("GET", "/v1/project").status_code == 404


def test_an_empty_batch_is_accepted(api):
    api.send([])


def test_a_batch_names_each_bad_row_and_appends_nothing(api):
    answer = post(api, json.dumps([LABEL, {"item": "i", "label": "a"}, LABEL, 7]))
    assert answer.status_code == 422
    assert answer.json()["rows"] == [
        {"row": 2, "reason": "worker is missing or empty"},
        {"row": 4, "reason": "an event must be a JSON object, not int"},
    ]
    api.send([LABEL | {"item": "later"}])
    assert api.get("project")["labels"] == 1


def test_bad_lines_are_named_by_their_line_number(api):
    answer = post(api, f"{json.dumps(LABEL)}\n\n{{broken\n", LINES)
    assert [row["row"] for row in answer.json()["rows"]] == [3]


@pytest.mark.parametrize("body", [b"", b"[1,", b"\xff\xfe", b"[" * 100_000, b'{"a":' * 100_000])
def test_a_body_that_is_not_json_gets_422(http, url, body):
    assert post(Api(url, "junk", http), body).status_code == 422


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit_gets_413(api, chunked):
    body = b" " * (MAX_BODY_BYTES + 1)
    answer = post(api, iter([body]) if chunked else body)
    assert answer.status_code == 413
    assert "16,777,216 bytes" in answer.json()["error"]


def test_a_batch_may_be_as_long_as_the_limit_and_no_longer(api):
    assert post(api, json.dumps([LABEL] * MAX_BATCH_EVENTS)).status_code == 202
    assert post(api, json.dumps([LABEL] * (MAX_BATCH_EVENTS + 1))).status_code == 413


def test_a_label_that_the_engine_rejects_is_shown(api):
    api.send([{"type": "policy", "policy": {"classes": ["dog", "fox"]}}, LABEL])
    (rejected,) = api.get("problems")["rejected"]
    assert "cat" in rejected["reason"]
    assert "cat" in api.request("GET", "/problems").text


def test_nothing_is_acknowledged_while_the_log_is_down_but_lookups_go_on(
    tmp_path, http, monkeypatch
):
    def refuse(events):
        raise LogError("no broker at internal-address")

    with backend_in(tmp_path) as backend, serving(backend, OPEN) as url:
        monkeypatch.setattr(backend.log, "append", refuse)
        api = Api(url, "p", http)
        answer = post(api, json.dumps(LABEL))
        assert (answer.status_code, answer.headers["retry-after"]) == (503, "1")
        assert "internal-address" not in answer.text
        assert api.get("check", worker="w")["allowed"]


def test_only_a_lookup_that_is_under_way_shortens_the_threads_turns(tmp_path, http, monkeypatch):
    with backend_in(tmp_path) as backend, serving(backend, OPEN) as url:
        usual, during, verdict = sys.getswitchinterval(), [], backend.store.verdict

        def noting(*names):
            during.append(sys.getswitchinterval())
            return verdict(*names)

        monkeypatch.setattr(backend.store, "verdict", noting)
        for _ in range(5):
            Api(url, "pets", http).get("check", worker="w")
        assert max(during) < usual
        wait_until(lambda: sys.getswitchinterval() == usual, "the usual turns", 10)


def test_label_studio_annotations_become_votes_and_its_secrets_stay_out(api, caplog):
    choice = {"type": "choices", "from_name": "pet", "value": {"choices": ["cat"]}}
    box = {"type": "rectanglelabels", "from_name": "box", "value": {}}
    good = {"id": 1, "task": 7, "completed_by": 3, "result": [choice, box]}
    payload = {
        "action": "ANNOTATIONS_CREATED",
        "annotation": [good, {"id": 2, "result": [choice]}],
        "project": {"id": 1, "token": "project-secret"},
    }
    with caplog.at_level("DEBUG"):
        answer = api.request("POST", "/v1/label-studio", json=payload)
    assert answer.status_code == 202
    assert answer.json()["out_of_scope"] == {"rectanglelabels": 1}
    assert len(answer.json()["rejected"]) == 1
    assert "left out 1" in caplog.text
    assert "project-secret" not in caplog.text + answer.text
    api.send([{"type": "refresh"}])
    assert api.get("item", item="7", view="pet")["label"] == "cat"
