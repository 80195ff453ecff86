"""Blocs and models through the API and the command line."""

import csv
import io
import json

import pytest

from tests.web.support import command, crowd

MEMBERS = ["t0", "t1", "t2"]


@pytest.fixture
def pets(api):
    events = crowd(items=60)
    truths = {e["item"]: e["label"] for e in events if e["worker"] != "spammer"}
    for item, label in truths.items():
        said = {"item": item, "label": label}
        events += [said | {"worker": name, "worker_group": "one-tool"} for name in MEMBERS]
        events.append(said | {"worker": "prompt-1", "worker_kind": "model"})
    api.send([*events, {"type": "refresh"}])
    api.bloc = api.get("worker", worker="t0")["bloc"]
    return api


def decide(api, action, **more):
    body = {"action": action, "by": "review team", "reason": "They share a tool.", **more}
    return api.request("POST", "/v1/blocs/overrides", json=body, bloc=api.bloc)


def standings(api):
    records = [api.get("worker", worker=name) for name in MEMBERS]
    return ["ban" if r["status"] == "banned" else "trust" if r["trusted"] else "" for r in records]


@pytest.mark.parametrize("action", ["ban", "trust"])
def test_an_undo_puts_each_member_back_as_they_were(pets, action):
    pets.decide("t0", "ban"), pets.decide("t1", "trust")
    assert decide(pets, action).json() == {"accepted": 2, "applied": True}
    assert standings(pets) == [action] * 3
    assert decide(pets, "undo").json()["accepted"] == 2
    assert standings(pets) == ["ban", "trust", ""]
    assert decide(pets, "undo").status_code == 409


@pytest.mark.parametrize("action", ["ban", "trust"])
def test_an_undo_restores_a_held_ban_with_its_evidence(api, action):
    api.send([{"type": "policy", "policy": {"bans": {"shadow": True}}}, *crowd()])
    group = {"item": "x", "label": "cat", "worker_group": "one-tool"}
    api.send([group | {"worker": name} for name in ("spammer", "t0")] + [{"type": "refresh"}])
    before = api.get("worker", worker="spammer")
    api.bloc = before["bloc"]
    assert before["held"] and before["risk"] > 0.5
    assert decide(api, action).is_success and decide(api, "undo").is_success
    after = api.get("worker", worker="spammer")
    same = ("status", "held", "risk", "reason", "message", "trusted", "banned_at")
    assert [after[key] for key in same] == [before[key] for key in same]


def test_a_decision_from_a_stale_view_of_the_members_names_who_came_first(pets):
    seen = dict.fromkeys(MEMBERS, 0)
    pets.decide("t1", "trust")
    refusal = decide(pets, "ban", expect=seen)
    assert refusal.status_code == 409 and "'review team' decided trust" in refusal.text
    assert standings(pets) == ["", "trust", ""]


def test_an_undo_leaves_a_later_decision_alone(pets):
    decide(pets, "ban")
    pets.decide("t1", "trust")
    decide(pets, "undo")
    assert standings(pets) == ["", "trust", ""]


def test_a_decision_on_a_changed_or_unknown_bloc_is_refused(pets):
    assert decide(pets, "ban", members=MEMBERS[:2]).status_code == 409
    assert decide(pets, "ban", reason=" ").status_code == 422
    pets.bloc = "mistyped"
    assert decide(pets, "ban").status_code == 404
    assert standings(pets) == [""] * 3


def test_the_command_line_lists_and_decides(pets):
    def streamer(*words):
        return command(pets.url, *words, project=pets.project)

    assert "Members: t0, t1, t2" in streamer("blocs")
    assert [row["worker"] for row in pets.all_rows("models")] == ["prompt-1"]
    assert "prompt-1" in streamer("models")
    assert "Banned 3 members" in streamer("bloc", "ban", pets.bloc, "--reason", "They copy.")
    assert "Put back 3 members" in streamer("bloc", "undo", pets.bloc, "--reason", "An appeal.")


def test_blocs_and_models_are_exported(pets):
    def rows(flag):
        text = command(pets.url, "export", flag, project=pets.project)
        return list(csv.DictReader(io.StringIO(text)))

    assert [json.loads(row["members"]) for row in rows("--blocs")] == [MEMBERS]
    assert [(row["worker"], float(row["accuracy"])) for row in rows("--models")] == [
        ("prompt-1", 1)
    ]
