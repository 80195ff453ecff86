"""Named tokens: every route against every role, projects kept apart, and a file that changes."""

import json
import re
import threading
from pathlib import Path

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from streamer.formats.exports import FILES
from streamer.web.access import KEY_HEADER
from streamer.web.app import create_app
from streamer.web.settings import WebSettings
from tests.web.support import TOKENS, Api, bearer, command, crowd, service_in

MANUAL = Path(__file__).parents[2] / "docs" / "api.md"
ROLES = ("send", "read", "review", "admin")
OPEN = None  # it asks for no token
SEND, READ = {"send", "admin"}, {"read", "review", "admin"}
REVIEW, ADMIN = {"review", "admin"}, {"admin"}

RULES = {
    "GET /health/live": OPEN,
    "GET /health/ready": OPEN,
    "GET /docs": OPEN,
    "GET /openapi.json": OPEN,
    "DELETE /session": OPEN,
    "POST /session": READ,
    "GET /metrics": READ,
    "POST /v1/next": SEND,
    "POST /v1/release": SEND,
    "POST /v1/label-studio": SEND,
    "POST /v1/events": SEND | REVIEW,
    "GET /v1/check": READ,
    "GET /v1/projects": READ,
    "GET /v1/project": READ,
    "GET /v1/policy": READ,
    "GET /v1/problems": READ,
    "GET /v1/workers": READ,
    "GET /v1/worker": READ,
    "GET /v1/items": READ,
    "GET /v1/item": READ,
    "GET /v1/detail": READ,
    "GET /v1/votes": READ,
    "GET /v1/ranking": READ,
    "GET /v1/review": READ,
    "GET /v1/audit": READ,
    "GET /v1/audit/sample": READ,
    "GET /v1/guidelines": READ,
    "GET /v1/teams": READ,
    "GET /v1/team": READ,
    "GET /v1/team.html": READ,
    "GET /v1/feedback": READ,
    "GET /v1/feedback.html": READ,
    "GET /v1/blocs": READ,
    "GET /v1/models": READ,
    "GET /v1/alerts": READ,
    "GET /v1/alerts/open": READ,
    "GET /v1/alerts/stream": READ,
    "GET /v1/consensus.csv": READ,
    "GET /v1/workers.csv": READ,
    "GET /v1/overall.csv": READ,
    "GET /v1/table.jsonl": READ,
    **{f"GET /v1/{name}": READ for name in FILES},
    "POST /v1/review/take": REVIEW,
    "POST /v1/review/undo": REVIEW,
    "POST /v1/rulings": REVIEW,
    "POST /v1/rejections": REVIEW,
    "POST /v1/gold": REVIEW,
    "POST /v1/overrides": ADMIN,
    "POST /v1/blocs/overrides": ADMIN,
    "PUT /v1/policy": ADMIN,
    "PATCH /v1/policy": ADMIN,
    "POST /v1/guidelines": ADMIN,
    "DELETE /v1/worker": ADMIN,
    "DELETE /v1/project": ADMIN,
    "GET /": READ,
    "GET /project": READ,
    "GET /headline": READ,
    "GET /alerts": READ,
    "GET /problems": READ,
    "GET /workers": READ,
    "GET /worker": READ,
    "GET /worker/labels": READ,
    "GET /teams": READ,
    "GET /opinions": READ,
    "GET /blocs": READ,
    "GET /items": READ,
    "GET /item": READ,
    "GET /ranking": READ,
    "GET /review": READ,
    "GET /audit": READ,
    "POST /review/cards": REVIEW,
    "POST /review/release": REVIEW,
}
GUARDED_ROUTES = [route for route, roles in RULES.items() if roles is not OPEN]
SECRET = "classified"  # the other project's name, and a part of every name in it


def token(name):
    return f"{name}-fedcba9876543210"


def held_by(name):
    return {"Authorization": f"Bearer {token(name)}"}


def entry(name, role, projects=None):
    scope = "" if projects is None else f"projects = {json.dumps(projects)}\n"
    return f'[{name}]\ntoken = "{token(name)}"\nrole = "{role}"\n{scope}'


def settings_in(folder, text):
    (folder / "tokens.toml").write_text(text)
    return WebSettings(port=0, admin_token=TOKENS["admin"], tokens_file=folder / "tokens.toml")


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """A service with a token of each role for all projects, and one for `pets` and `own`."""
    folder = tmp_path_factory.mktemp("team")
    text = "".join(entry(r, r) + entry(f"pets-{r}", r, ["pets", "own"]) for r in ROLES)
    with (
        service_in(folder, settings_in(folder, text)) as url,
        httpx.Client(headers=bearer("admin"), timeout=60, trust_env=False) as http,
    ):
        for project, spammer in (("pets", "spammer"), (SECRET, f"{SECRET}-worker")):
            api = Api(url, project, http)
            api.send(crowd(spammer))
            assert api.request("POST", "/v1/events", json={"item": spammer}).status_code == 422
        yield Api(url, "pets", http)


def ask(http, url, route, headers, **query):
    """Return the status and, unless it is a stream, the text."""
    method, path = route.split()
    with http.stream(method, url + path, headers=headers, params=query) as answer:
        is_endless = answer.headers.get("content-type", "").startswith("text/event-stream")
        return answer.status_code, "" if is_endless else answer.read().decode()


def test_every_route_has_a_rule():
    class Unused:
        store = None

    routes = iter_route_contexts(create_app(Unused(), WebSettings()).routes)
    found = {f"{method} {route.path}" for route in routes for method in route.methods or ()}
    assert {route for route in found if not route.startswith("HEAD")} == set(RULES)


def test_the_manual_gives_each_route_with_its_role():
    rows = re.findall(r"^\| (`[A-Z]+ /.*?) \| (.*?) \|", MANUAL.read_text("utf-8"), re.MULTILINE)
    roles = {"none": OPEN, "send": SEND, "read": READ, "review": REVIEW, "admin": ADMIN}
    roles["send, review"], documented, method = SEND | REVIEW, {}, ""
    for routes, role in rows:
        for own, path in re.findall(r"`(?:([A-Z]+) )?(/[^`]+)`", routes):
            method = own or method
            documented[f"{method} {path}"] = roles[role]
    exports = {f"GET /v1/{name}" for name in (*FILES, "workers.csv", "overall.csv")}
    routes = {route for route in RULES if re.search(" /(v1|health|metrics)", route)} - exports
    assert documented == {route: RULES[route] for route in routes}


@pytest.mark.parametrize("route", RULES)
def test_a_route_admits_its_roles_and_no_others(team, http, route):
    def status(headers):
        code = ask(http, team.url, route, headers, project="unused")[0]
        http.cookies.clear()  # of a sign-in
        return code

    if RULES[route] is OPEN:
        assert status({}) < 300
        return
    assert status({}) == status(held_by("nobody")) == 401
    statuses = {role: status(held_by(role)) for role in ROLES}
    assert {role for role, code in statuses.items() if code != 403} == RULES[route]
    assert all(code != 401 and code < 500 for code in statuses.values())


@pytest.mark.parametrize("route", [r for r in GUARDED_ROUTES if r != "POST /session"])
def test_another_project_looks_like_one_that_does_not_exist(team, http, route):
    def answer(**query):
        names = {"item": "img-1", "worker": "w1", "bloc": "b", "name": "votes", "team": "t"}
        return ask(http, team.url, route, held_by("pets-admin"), **names, **query)

    status, text = answer(project=SECRET)
    assert status in (403, 404)
    assert answer(project="imaginary") == (status, text.replace(SECRET, "imaginary"))
    assert SECRET not in answer()[1]
    if route.startswith("GET"):
        status, text = answer(project="pets")
        assert SECRET not in text and "for this token" not in text


def test_lists_over_projects_hold_the_tokens_own(team, http):
    def get(path, name):
        return http.get(team.url + path, headers=held_by(name))

    for path in ("/", "/v1/projects", "/problems", "/v1/problems", "/metrics"):
        assert SECRET in get(path, "read").text, path
        own = get(path, "pets-read").text
        assert "pets" in own and SECRET not in own, path
    assert get("/v1/problems", "pets-read").json()["total"] == 1
    series = [line for line in get("/metrics", "pets-read").text.splitlines() if line[0] != "#"]
    assert series and all('project="pets"' in line or 'project="own"' in line for line in series)


@pytest.mark.parametrize(
    ("event", "roles"),
    [
        ({"item": "i", "worker": "w", "label": "cat"}, SEND),
        ({"type": "gold", "item": "i", "label": "cat"}, SEND),
        ({"type": "item", "item": "i"}, SEND),
        ({"type": "retract", "id": "7"}, SEND),
        ({"type": "dropped", "reason": "A bad row."}, SEND),
        ({"type": "refresh"}, SEND),
        ({"type": "ruling", "item": "i", "label": "cat"}, REVIEW),
        ({"type": "reject", "item": "i", "worker": "w"}, REVIEW),
        ({"type": "guideline", "version": "2"}, ADMIN),
        ({"type": "policy_update", "changes": {}}, ADMIN),
        ({"type": "prior", "worker": "w", "accuracy": 0.9, "labels": 9}, ADMIN),
        ({"type": "override", "worker": "w", "action": "ban", "by": "a", "reason": "b"}, ADMIN),
        ({"type": "policy", "policy": {}}, ADMIN),
        ({"type": "erase", "worker": "w"}, ADMIN),
        ({"type": "delete_project"}, ADMIN),
    ],
    ids=lambda value: value.get("type", "label") if isinstance(value, dict) else "",
)
def test_an_event_needs_its_role_and_its_project(team, event, roles):
    def post(name, project):
        body = [event | {"project": project}]
        return team.request("POST", "/v1/events", json=body, headers=held_by(name)).status_code

    statuses = {role: post(f"pets-{role}", "own") for role in ROLES}
    assert statuses == {role: 202 if role in roles else 403 for role in ROLES}
    assert post("pets-admin", SECRET) == 403


def test_a_refused_post_is_never_filed_under_another_tokens_project(team):
    body = [{"project": SECRET, "item": "no worker"}]
    team.request("POST", "/v1/events", json=body, headers=held_by("pets-send"))
    assert team.get("problems", project=SECRET)["total"] == 1


def test_decisions_are_recorded_under_the_tokens_name(team):
    def post(name, path, body, **query):
        return team.request("POST", f"/v1/{path}", json=body, headers=held_by(name), **query)

    def ruled_by(item):
        return team.get("detail", item=item)["ruling"]["by"]

    forged = {"label": "owl", "by": "someone else"}
    assert post("pets-review", "rulings", forged, item="img-1").is_success
    assert post(
        "review", "events", forged | {"type": "ruling", "item": "img-2"}, wait=True
    ).is_success
    command(team.url, "rule", "img-3", "owl", "--token", token("review"), project="pets")
    assert [ruled_by(f"img-{n}") for n in (1, 2, 3)] == ["pets-review", "review", "review"]
    assert post("pets-admin", "overrides", {"action": "ban", "reason": "x"}, worker="w4").is_success
    assert team.get("worker", worker="w4")["history"][-1]["by"] == "pets-admin"
    assert post("review", "gold", {"action": "promote"}, item="img-2").status_code == 403

    theirs = team.get("detail", item="img-1")["ruling"]
    assert post("review", "rulings", {"label": "fox", "replace": True}, item="img-1").is_success
    undo = {"label": "fox", "ruling": theirs | {"label": "dog"}}
    assert post("review", "review/undo", undo, item="img-1").status_code == 409
    assert post("review", "review/undo", undo | {"ruling": theirs}, item="img-1").is_success
    back = team.get("detail", item="img-1")["ruling"]
    assert (back["label"], back["by"], back["time"]) == ("owl", "pets-review", theirs["time"])


def test_a_sender_cannot_lose_a_ruling_by_retracting_its_item(team):
    def retract(**more):
        body = {"type": "retract", "item": "img-9", **more}
        return team.request("POST", "/v1/events", json=body, headers=held_by("send"), wait=True)

    team.send([{"type": "ruling", "item": "img-9", "label": "owl", "by": "an expert"}])
    assert "has a ruling" in retract().json()["error"]
    assert team.get("item", item="img-9")["label"] == "owl"
    assert retract(deleted_at=2e9).is_success
    assert team.get("detail", item="img-9")["ruling"]["by"] == "an expert"
    assert "an expert" in team.request("GET", "/item", item="img-9").text


def test_a_changed_file_ends_that_persons_session_and_stream_alone(tmp_path, http, caplog):
    stays, file = entry("stays", "read"), tmp_path / "tokens.toml"
    with (
        service_in(tmp_path, settings_in(tmp_path, stays + entry("goes", "admin"))) as url,
        httpx.Client(base_url=url, trust_env=False) as first,
        httpx.Client(base_url=url, trust_env=False) as second,
    ):

        def statuses(*names):
            return [http.get(f"{url}/v1/projects", headers=held_by(n)).status_code for n in names]

        for browser, name in ((first, "stays"), (second, "goes")):
            assert browser.post("/session", headers=held_by(name)).headers[KEY_HEADER]
        with http.stream("GET", f"{url}/v1/alerts/stream", headers=held_by("goes")) as stream:
            reader = threading.Thread(target=stream.read, daemon=True)
            reader.start()
            file.write_text(stays + entry("goes", "read") + entry("comes", "read"))
            reader.join(30)
            assert not reader.is_alive()
        assert [browser.get("/").status_code for browser in (first, second)] == [200, 401]
        assert statuses("stays", "goes", "comes") == [200, 200, 200]
        file.write_text(stays + f'# token = "{token("goes")}"\n[broken')
        assert statuses("stays", "goes", "comes") == [200, 401, 401]
        assert "not valid TOML" in caplog.text and "fedcba" not in caplog.text


def test_an_emptied_file_opens_nothing(tmp_path, http):
    (tmp_path / "tokens.toml").write_text("")
    with service_in(tmp_path, WebSettings(port=0, tokens_file=tmp_path / "tokens.toml")) as url:
        assert http.get(f"{url}/v1/projects").status_code == 401


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'token = "{token("a")}"', "a table of its own"),
        (f"[a]\ntoken = {token('a')}", r"not valid TOML \(at line 2"),
        (entry("a", "owner"), "must be send, read, review or admin"),
        (entry("a", "read", "pets"), "must be a list"),
        (entry("a", "read") + 'project = ["pets"]', "only token, role and projects"),
        (entry("a", "read") + entry("a", "send").replace("[a]", "[b]"), "must differ"),
        (entry("a", "read").replace(token("a"), TOKENS["admin"]), "must differ"),
        (entry("a", "read").replace(token("a"), "fedcba"), "at least 16"),
        (entry("streamer", "admin"), "is not 'streamer'"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause_and_no_token(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        settings_in(tmp_path, text)
    assert "fedcba" not in str(refusal.value)
