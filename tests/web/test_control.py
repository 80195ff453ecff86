from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.web.support import crowd


def test_an_unban_takes_effect_at_once_and_is_kept_on_record(api):
    api.send(crowd())
    assert api.decide("spammer", "unban").json() == {"accepted": 1, "applied": True}
    assert api.get("check", worker="spammer")["allowed"]
    ban, unban = api.get("worker", worker="spammer")["history"]
    assert (ban["action"], ban["by"]) == ("ban", "streamer")
    assert ban["evidence"]["examples"]
    assert (unban["action"], unban["by"], unban["reason"]) == ("unban", "review team", "An appeal.")
    assert unban["time"] is not None


def test_a_trusted_worker_is_not_banned(api):
    api.decide("spammer", "trust").raise_for_status()
    api.send(crowd())
    assert api.get("check", worker="spammer")["allowed"]


@pytest.mark.parametrize(
    ("ruling", "cause"),
    [
        ({"action": "ban", "by": "team"}, "reason"),
        ({"action": "ban", "by": "", "reason": "why"}, "by is missing"),
        ({"action": "fire", "by": "team", "reason": "why"}, "fire"),
    ],
)
def test_a_decision_needs_an_action_who_and_why(api, ruling, cause):
    answer = api.request("POST", "/v1/overrides", json=ruling, worker="w")
    assert answer.status_code == 422
    assert cause in answer.json()["error"]


def test_a_shadow_policy_reports_without_banning(api):
    api.request("PUT", "/v1/policy", json={"bans": {"shadow": True}}).raise_for_status()
    api.send(crowd())
    assert api.get("policy")["bans"]["shadow"]
    assert api.get("check", worker="spammer")["allowed"]
    assert "spammer" in [alert["worker"] for alert in api.get("alerts/open")]
    assert "the policy only reports" in api.request("GET", "/worker", worker="spammer").text


@pytest.mark.parametrize(
    ("policy", "cause"), [({"bans": {"shadwo": True}}, "shadwo"), ({"method": "mean"}, "mean")]
)
def test_a_wrong_policy_is_refused_even_if_only_the_engine_can_tell(api, policy, cause):
    answer = api.request("PUT", "/v1/policy", json=policy)
    assert answer.status_code == 422
    assert cause in answer.json()["error"]


def test_an_erased_worker_is_gone_from_every_view(api):
    api.send(crowd("forget-me"))
    assert "forget-me" in api.request("GET", "/alerts").text
    api.request("DELETE", "/v1/worker", worker="forget-me").raise_for_status()
    for path in ("/project", "/workers", "/alerts", "/v1/alerts", "/v1/workers.csv"):
        assert "forget-me" not in api.request("GET", path).raise_for_status().text


def test_a_deleted_project_is_gone_and_must_be_named(api):
    api.send(crowd())
    assert api.request("DELETE", "/v1/project", project=None).status_code == 422
    api.request("DELETE", "/v1/project").raise_for_status()
    assert api.project not in [summary["project"] for summary in api.get("projects")]


def test_of_decisions_made_on_the_same_record_only_one_is_kept(api):
    api.send(crowd())
    seen = api.get("worker", worker="spammer")["decisions"]

    def decide(action):
        body = {"action": action, "by": "review team", "reason": "An appeal.", "expect": seen}
        return api.request("POST", "/v1/overrides", json=body, worker="spammer")

    with ThreadPoolExecutor(3) as pool:
        assert sorted(a.status_code for a in pool.map(decide, ["trust"] * 3)) == [202, 409, 409]
    assert "has changed since you opened it" in decide("unban").json()["error"]
    record = api.get("worker", worker="spammer")
    assert (record["trusted"], record["decisions"]) == (True, seen + 1)


def test_held_bans_are_listed(api):
    api.send([{"type": "policy", "policy": {"bans": {"shadow": True}}}, *crowd()])
    assert [row["worker"] for row in api.all_rows("workers", held=True)] == ["spammer"]
    api.decide("spammer", "ban")
    assert api.all_rows("workers", held=True) == []
