import json
import subprocess
import sys
import tomllib
from contextlib import ExitStack

import pytest

from streamer.core.api.policy import parse_policy
from streamer.web.server import serving
from streamer.web.settings import WebSettings
from tests.servers import free_port
from tests.web.support import TOKENS, Api, backend_in, command, crowd, service_in


@pytest.fixture
def streamer(api):
    api.send([*crowd(), {"type": "refresh"}])
    return lambda *words, **options: command(api.url, *words, project=api.project, **options)


def test_tables_are_for_people(streamer):
    assert streamer("workers").splitlines()[1].split()[:2] == ["spammer", "banned"]
    assert "The first 2 of 6" in streamer("workers", "--limit", "2")
    assert "Ban by streamer" in streamer("worker", "spammer")
    assert "360 given" in streamer("status")
    assert "360" in streamer("projects")
    assert "img-0" in streamer("items")
    assert "spammer" in streamer("alerts", "--open")
    assert "None." in streamer("problems")


def test_a_ban_is_shown_with_example_items_from_its_evidence(streamer, api):
    [ban] = api.get("worker", worker="spammer")["history"]
    last = ban["evidence"]["examples"][-1]
    for words in (["worker", "spammer"], ["alerts"]):
        assert f"{last['item']}: answered cat, expected {last['expected']}" in streamer(*words)


def test_json_is_what_the_api_gives(streamer, api):
    for words, expected in (
        (["workers"], api.all_rows("workers")),
        (["worker", "w1"], api.get("worker", worker="w1")),
        (["items", "--status", "settled"], api.all_rows("items", status="settled")),
        (["alerts"], api.all_rows("alerts")),
        (["status"], api.get("project")),
    ):
        assert json.loads(streamer(*words, "--json")) == expected


def test_export_writes_the_consensus(streamer, api, tmp_path):
    streamer("export", "--out", str(tmp_path / "c.csv"))
    assert (tmp_path / "c.csv").read_bytes() == api.request("GET", "/v1/consensus.csv").content
    assert len(streamer("export").splitlines()) == 91
    assert len(streamer("export", "--workers").splitlines()) == 7
    assert "ordinal or numeric" in streamer("export", "--overall", status=1)
    assert "only one of" in streamer("export", "--overall", "--workers", status=1)
    assert "cannot write" in streamer("export", "--out", str(tmp_path / "no" / "c.csv"), status=1)


def test_decisions_are_recorded_with_who_and_why(streamer, api):
    for action in ("unban", "ban", "trust"):
        streamer(action, "spammer", "--by", "review team", "--reason", f"why {action}")
        last = api.get("worker", worker="spammer")["history"][-1]
        assert (last["action"], last["by"], last["reason"]) == (
            action,
            "review team",
            f"why {action}",
        )


def test_a_mistyped_name_is_not_banned_unless_that_is_meant(streamer, api):
    assert "no worker 'spamer'" in streamer("ban", "spamer", "--reason", "why", status=1)
    streamer("ban", "spamer", "--reason", "why", "--unseen")
    assert not api.get("check", worker="spamer")["allowed"]


def test_erasing_and_deleting_ask_first(streamer, api):
    streamer("erase", "spammer", answer="n\n", status=1)
    assert "spammer" in streamer("workers")
    streamer("erase", "spammer", answer="y\n")
    assert "spammer" not in streamer("workers")
    streamer("delete-project", api.project, answer="n\n", status=1)
    streamer("delete-project", api.project, "--yes")
    assert "there is no project" in streamer("workers", status=1)


def test_the_printed_policy_is_a_policy_file(streamer, tmp_path):
    text = '[bans]\nshadow = true\n[views."a.b \\u001b é"]\nscale = "ordinal"\nclasses = [1, 2]\n'
    (tmp_path / "p.toml").write_text(text, encoding="utf-8")
    streamer("policy", str(tmp_path / "p.toml"))
    assert parse_policy(tomllib.loads(streamer("policy"))) == parse_policy(tomllib.loads(text))


def test_names_do_not_act_on_the_terminal(api):
    name = "\x1b[2J\x9b[red]x"
    api.send(crowd(name))
    for words in (["workers"], ["worker", name], ["alerts"], ["workers", "--json"]):
        printed = command(api.url, *words, project=api.project)
        assert "[red]x" in printed
        assert not {"\x1b", "\x9b"} & set(printed)


def test_the_project_need_only_be_named_among_several(tmp_path, http):
    with service_in(tmp_path) as url:
        Api(url, "pets", http).send(crowd(items=1))
        assert "spammer" in command(url, "workers")
        Api(url, "cars", http).send(crowd(items=1))
        assert "(cars, pets); name one with --project" in command(url, "workers", status=1)


def test_failures_say_what_to_do(guarded_url):
    assert "start `streamer run`" in command(f"127.0.0.1:{free_port()}", "projects", status=1)
    assert "STREAMER_TOKEN" in command(guarded_url, "projects", status=1)
    assert "read token" in command(guarded_url, "projects", "--token", TOKENS["send"], status=1)
    assert command(guarded_url, "projects", "--json", "--token", TOKENS["read"]) == "[]\n"


def test_follow_outlives_a_restart_and_prints_each_alert_once(tmp_path, http):
    settings = WebSettings(port=free_port())
    api = Api(f"http://127.0.0.1:{settings.port}", "default", http)
    words = [sys.executable, "-m", "streamer", "alerts", "--follow", "--json", "--url", api.url]
    with backend_in(tmp_path) as backend, ExitStack() as stack:
        with serving(backend, settings):
            api.send(crowd("first"))
            follower = stack.enter_context(subprocess.Popen(words, stdout=subprocess.PIPE))
            stack.callback(follower.kill)
            printed = [json.loads(follower.stdout.readline())]
        with serving(backend, settings):
            api.send(crowd("line\u2028break", first=100))
            history = api.all_rows("alerts")
            printed += [json.loads(follower.stdout.readline()) for _ in history[1:]]
    assert printed == history
    assert history[-1]["worker"] == "line\u2028break"
