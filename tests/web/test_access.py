import time

import httpx
import pytest

from streamer.web import access
from streamer.web.settings import WebSettings
from tests.web.support import TOKENS, Api, bearer, streamer_run

LABEL = {"item": "i", "worker": "w", "label": "cat"}
BAN = {"type": "override", "worker": "w", "action": "ban", "by": "team", "reason": "why"}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "labels.example"])
def test_any_address_but_loopback_needs_a_token(host):
    with pytest.raises(ValueError, match="needs a token"):
        WebSettings(host=host, admin_token="")
    assert WebSettings(host=host, read_token=TOKENS["read"]).tokens


@pytest.mark.parametrize(
    "tokens",
    [
        {"read_token": "s3cret"},
        {"read_token": "s3cret-0123456789abcdef\n"},
        dict.fromkeys(["read_token", "admin_token"], "s3cret-0123456789abcdef"),
    ],
)
def test_a_weak_token_is_refused_without_being_shown(tokens):
    with pytest.raises(ValueError, match="token") as refusal:
        WebSettings(**tokens)
    assert "s3cret" not in str(refusal.value)


def test_the_variables_give_their_roles(guarded_url, http):
    api = Api(guarded_url, "p", http)

    def statuses(method, path, body=None):
        return [api.request(method, path, json=body, headers=bearer(r)).status_code for r in TOKENS]

    assert statuses("POST", "/v1/events", [LABEL]) == [202, 403, 202]
    assert statuses("POST", "/v1/events", [LABEL, BAN]) == [403, 403, 202]
    assert statuses("GET", "/v1/projects") == [403, 200, 200]


def test_health_checks_need_no_token(guarded_url, http):
    for path in ("live", "ready"):
        assert http.get(f"{guarded_url}/health/{path}").json() == {path: True}


def test_a_session_keeps_its_role_hides_the_token_and_expires(guarded_url, monkeypatch):
    with httpx.Client(base_url=guarded_url, trust_env=False) as browser:
        assert browser.post("/session", headers=bearer("send")).status_code == 403
        given = browser.post("/session", headers=bearer("read")).headers
        cookie, key = given["set-cookie"], {access.KEY_HEADER: given[access.KEY_HEADER]}
        assert "HttpOnly" in cookie and TOKENS["read"] not in cookie
        assert browser.get("/v1/projects").status_code == 200
        assert browser.post("/v1/events", json=BAN, headers=key).status_code == 403
        assert browser.post("/session", headers=key).status_code == 401
        monkeypatch.setattr(access, "SESSION_S", 0.001)
        cookie = browser.post("/session", headers=bearer("read")).headers["set-cookie"]
        session = {"Cookie": cookie.partition(";")[0]}
        time.sleep(0.01)
        assert browser.get("/v1/projects", headers=session).status_code == 401


def test_a_cookie_decides_nothing_without_the_key_that_only_its_origin_has(guarded_url):
    with httpx.Client(base_url=guarded_url, trust_env=False) as browser:
        key = browser.post("/session", headers=bearer("admin")).headers[access.KEY_HEADER]
        assert browser.post("/v1/events", json=BAN).status_code == 401
        keyed = {access.KEY_HEADER: key}
        assert browser.post("/v1/events", json=BAN, headers=keyed).status_code == 202


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example:8642"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 202),
        ({"Host": "[::1]:1", "Sec-Fetch-Site": "same-origin"}, 202),
    ],
)
def test_only_this_site_can_act(api, headers, status):
    assert api.request("POST", "/v1/events", json=BAN, headers=headers).status_code == status


def test_another_site_can_link_here_but_not_read_or_frame(api):
    foreign = {"Sec-Fetch-Site": "cross-site"}
    for destination, status in (("document", 200), ("iframe", 403), ("script", 403)):
        answer = api.request("GET", "/", headers=foreign | {"Sec-Fetch-Dest": destination})
        assert answer.status_code == status
        assert "frame-ancestors 'none'" in answer.headers["content-security-policy"]
        assert "access-control-allow-origin" not in answer.headers


def test_no_token_reaches_the_log(tmp_path, http):
    env = {f"STREAMER_{role.upper()}_TOKEN": token for role, token in TOKENS.items()}
    with streamer_run(tmp_path, env=env) as url:
        api = Api(url, "p", http)
        for role, status in (("send", 202), ("read", 403)):
            answer = api.request("POST", "/v1/events", json=LABEL, headers=bearer(role))
            assert answer.status_code == status
        assert api.request("GET", "/", token=TOKENS["admin"]).status_code == 401
    printed = (tmp_path / "run.log").read_text()
    assert url in printed
    assert "0123456789abcdef" not in printed
