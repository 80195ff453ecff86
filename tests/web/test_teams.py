"""Teams, periods, feedback and guidelines, through the API, the command line and the client."""

import csv
import io
import json
from datetime import date

import pytest

from streamer.client import Client
from tests.web.support import MARKUP, Api, command, in_teams

WEEK = {"since": "2026-03-09", "until": "2026-03-16"}


@pytest.fixture(scope="module")
def job(url, http):
    api = Api(url, "in teams", http)
    api.send(in_teams())
    return api


def streamer(api, *words, **options):
    return command(api.url, *words, project=api.project, **options)


def given(since="", until="9", team=None):
    labels = [e for e in in_teams() if "team" in e and since <= e["time"] < until]
    return [e for e in labels if team in (None, e["team"])]


def test_a_period_and_a_team_narrow_every_table_alike(job):
    expected, query = len(given(**WEEK, team="north")), WEEK | {"team": "north"}
    assert 0 < expected < len(given(**WEEK)) < len(given())
    assert [team["labels"] for team in job.get("teams", **query)["teams"]] == [expected]
    assert sum(row["labels"] for row in job.all_rows("workers", **query, limit=2)) == expected
    for name in ("teams", "workers", "pay"):
        text = job.request("GET", f"/v1/{name}.csv", **query).text
        assert sum(int(row["labels"]) for row in csv.DictReader(io.StringIO(text))) == expected
    flags = [word for name, value in query.items() for word in (f"--{name}", value)]
    for words in (["teams"], ["workers"]):
        rows = json.loads(streamer(job, *words, *flags, "--json"))
        assert sum(row["labels"] for row in rows) == expected
        assert "north" in streamer(job, *words, *flags)
    assert len(streamer(job, "export", "--votes", *flags).splitlines()) == expected + 1
    assert {row["team"] for row in job.all_rows("workers", team="south")} == {"south"}
    with Client(job.url, job.project) as client:
        assert client.work(date(2026, 3, 9), date(2026, 3, 16), "north").teams[0].labels == expected


@pytest.mark.parametrize(
    ("path", "query", "status"),
    [
        ("teams", {"since": "last week"}, 422),
        ("teams", {"since": "20260309"}, 422),
        ("teams", {"since": "2026-03-09", "until": "2026-03-09"}, 422),
        ("consensus.csv", WEEK, 422),
        ("review.csv", {"team": "north"}, 422),
        ("teams", {"team": "nroth"}, 404),
        ("pay.csv", {"team": "nroth"}, 404),
        ("team.html", {"team": "nroth"}, 404),
        ("feedback", {"worker": "nobody"}, 404),
    ],
)
def test_a_period_or_team_that_cannot_apply_is_refused(job, path, query, status):
    assert job.request("GET", f"/v1/{path}", **query).status_code == status


def test_a_teams_report_is_one_file_that_names_no_other_team(job, tmp_path):
    streamer(job, "report", "south", "--out", str(tmp_path / "week.html"))
    text, report = (tmp_path / "week.html").read_text(), job.get("team", team="south")
    assert f"<b>{report['total']['labels']}</b>" in text and "w3" in text
    assert not any(word in text for word in ("north", "w0", "img-", "<script", "href="))
    assert "This period" in streamer(job, "report", "south")
    assert "must end in .html" in streamer(job, "report", "south", "-o", "week.pdf", status=1)


def test_feedback_gives_a_rejections_reason_and_no_gold(job, tmp_path):
    streamer(job, "feedback", "w4", "--out", str(tmp_path / "w4.html"))
    text = (tmp_path / "w4.html").read_text()
    assert "Too dark" in text and MARKUP not in text
    for shown in (
        text,
        streamer(job, "feedback", "w4"),
        json.dumps(job.get("feedback", worker="w4")),
    ):
        assert "img-" in shown and "known-" not in shown and "the checker" not in shown


def test_a_worker_who_fails_to_qualify_is_listed_and_may_try_again(api):
    gold = [{"type": "gold", "item": f"g{n}", "label": "cat"} for n in range(8)]
    wrong = [{"item": f"g{n}", "worker": "new", "label": "dog"} for n in range(3)]
    api.send([{"type": "policy", "policy": {"qualify": {"gold": 3}}}, *gold, *wrong])
    assert "new" in streamer(api, "workers", "--qualification", "failed")
    assert "Let them try again" in api.request("GET", "/worker", worker="new").text
    assert not api.get("check", worker="new")["allowed"]
    streamer(api, "retry", "new", "--reason", "They have read the guide.")
    assert api.get("worker", worker="new")["qualification"] == "testing"
    assert api.get("check", worker="new")["allowed"]


def test_a_new_guideline_lists_what_to_do_again(api):
    api.send(in_teams())
    assert "no view 'x'" in streamer(api, "guideline", "2", "--view", "x", status=1)
    streamer(api, "guideline", "2", "--class", "fox", "--note", "A cub is a fox.")
    rows = list(csv.DictReader(io.StringIO(streamer(api, "export", "--relabel"))))
    assert rows and {row["changed_in"] for row in rows} == {"2"}
    assert "relabel.csv" in api.request("GET", "/project").text
    assert api.get("guidelines")[0]["note"] in api.request("GET", "/review").text
    assert "guideline 2" in streamer(api, "status")


@pytest.mark.parametrize(
    ("scale", "labels"),
    [
        ("text", [f"{MARKUP} one", f"two {MARKUP}"]),
        ("ranking", [[MARKUP, "b", "c"], ["b", MARKUP, "c"]]),
        ("nominal", [MARKUP, "b"]),
    ],
)
def test_markup_stays_text_on_every_new_screen(api, scale, labels):
    about = {"item": MARKUP, "system": MARKUP}
    votes = [
        about | {"worker": f"{MARKUP}{n}", "team": MARKUP, "label": label, "time": "2026-03-02"}
        for n, label in enumerate(labels * 2)
    ]
    item = {"type": "item", "text": MARKUP, "file": MARKUP, "texts": {MARKUP: MARKUP}, **about}
    policy = {"type": "policy", "policy": {"scale": scale, "subjective": scale == "nominal"}}
    api.send([policy, item, {"type": "guideline", "version": MARKUP, "note": MARKUP}, *votes])
    names = {"item": MARKUP, "team": MARKUP, "worker": f"{MARKUP}0"}
    paths = "project item worker teams opinions ranking review v1/team.html v1/feedback.html"
    answers = [api.request("GET", f"/{path}", **names) for path in paths.split()]
    for answer in (*answers, api.request("POST", "/review/cards", json={"tab": "1"})):
        assert "<img" not in answer.raise_for_status().text, answer.url
    assert "&lt;img" in answers[1].text


def test_a_patch_changes_only_the_settings_that_it_gives(api):
    api.send([{"type": "policy", "policy": {"bans": {"shadow": True}}}])
    assert api.request("PATCH", "/v1/policy", json={"subjective": True}).is_success
    assert api.request("PATCH", "/v1/policy", json={"subjectiv": True}).status_code == 422
    policy = api.get("policy")
    assert policy["subjective"] and policy["bans"]["shadow"]
