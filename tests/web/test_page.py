"""The page and the report, in a real browser."""

import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from streamer import Alert, Project
from streamer.web.render import grid_of, shortlist
from streamer.web.report import Section, Table, write_report
from tests.web.support import MARKUP, TOKENS, Api, bearer, crowd

VIEWS = ["/", "/project", "/workers", "/worker", "/items", "/alerts", "/problems", "/docs"]


def decide(page, action):
    page.get_by_role("button", name=action, exact=True).click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Your name").fill("review team")
    dialog.get_by_label("Why").fill("The instructions were unclear.")
    dialog.get_by_role("button", name=f"{action} worker").click()


def hostile_crowd():
    """Every kind of name is markup."""
    return [
        event | {"item": MARKUP + event["item"], "label": MARKUP + event["label"], "view": MARKUP}
        for event in crowd(MARKUP)
    ]


def assert_no_markup_took_effect(page):
    assert page.locator("img, b:text-is('bold')").count() == 0
    assert page.title() != "hacked"


def test_an_alert_appears_without_a_reload(api, page):
    api.send([{"item": "first", "worker": "w0", "label": "cat"}])
    page.goto(api.link("/alerts"))
    expect(page.get_by_text("No alerts yet.")).to_be_visible()
    page.evaluate("window.sameVisit = true")
    api.send(crowd())
    spam = page.locator("li.spam", has_text="spammer")
    spam.get_by_text("Evidence", exact=True).click()
    api.send(crowd("another", first=100))
    expect(page.locator("li.spam")).to_have_count(2)
    expect(spam.get_by_text("Example item")).to_be_visible()
    assert page.evaluate("window.sameVisit")


@pytest.mark.parametrize("name", ["spammer", "../a\r\nb"])
def test_an_unban_from_the_page_takes_effect(api, page, name):
    api.send(crowd(name))
    page.goto(api.link("/project"))
    page.locator("td.name a").first.click()
    expect(page.locator("h1 .badge")).to_have_text("banned")
    decide(page, "Unban")
    expect(page.locator("li.unban")).to_contain_text("The instructions were unclear.")
    assert api.get("check", worker=name)["allowed"]
    decide(page, "Ban")
    expect(page.locator("h1 .badge")).to_have_text("banned")
    assert api.get("worker", worker=name)["history"][-1]["by"] == "review team"


def test_a_ban_past_the_limit_waits_for_a_person_on_the_page(api, page):
    api.send([{"type": "policy", "policy": {"bans": {"limit_count": 1, "limit_share": 0.01}}}])
    for number, name in enumerate(("first", "second", "third")):
        api.send(crowd(name, first=100 * number))
    assert api.get("check", worker="third")["allowed"]
    page.goto(api.link("/project"))
    page.get_by_role("link", name="Review the held workers").click()
    page.get_by_role("link", name="third").click()
    expect(page.get_by_text("waits for a person").first).to_be_visible()
    decide(page, "Ban")
    expect(page.locator("h1 .badge")).to_have_text("banned")
    assert not api.get("check", worker="third")["allowed"]


def test_markup_stays_text_and_nothing_comes_from_another_host(url, http, page):
    api = Api(url, MARKUP, http)
    api.send(hostile_crowd())
    api.send([{"type": "policy", "policy": {"method": MARKUP}}])
    fetched, complaints = [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    for view in VIEWS:
        assert page.goto(
            api.link(view, worker=MARKUP, **{"status": "settled"} if view == "/items" else {})
        ).ok
        assert view == "/docs" or MARKUP in page.locator("main").inner_text() + page.title()
        assert_no_markup_took_effect(page)
    assert all(address.startswith(f"{url}/") for address in fetched)
    assert complaints == []


def test_no_view_is_wider_than_a_phone(api, page):
    name = "x" * 256
    api.send(crowd(name))
    page.set_viewport_size({"width": 360, "height": 700})
    for view in VIEWS:
        page.goto(api.link(view, worker=name))
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_the_list_of_workers_is_paged(api, page):
    api.send([{"item": f"i{n}", "worker": f"w{n:03}", "label": "cat"} for n in range(120)])
    page.goto(api.link("/workers"))
    expect(page.locator("tbody tr")).to_have_count(50)
    for shown in ("51 to 100", "101 to 120"):
        page.get_by_role("link", name="Next").click()
        expect(page.get_by_text(f"{shown} of 120")).to_be_visible()
    page.get_by_label("Worker's name").fill("w007")
    page.get_by_role("button", name="Open").click()
    expect(page.locator("h1")).to_contain_text("w007")


def test_only_the_admin_token_can_decide(guarded_url, page):
    with httpx.Client(headers=bearer("admin"), timeout=60, trust_env=False) as http:
        api = Api(guarded_url, "pets", http)
        api.send(crowd())

        def sign_in(token):
            page.get_by_label("Token").fill(token)
            page.get_by_role("button", name="Sign in").click()

        page.goto(api.link("/worker", worker="spammer"))
        sign_in("wrong")
        expect(page.get_by_role("alert")).to_contain_text("token")
        sign_in(TOKENS["read"])
        expect(page.get_by_text("Sign in with the admin token")).to_be_visible()
        page.get_by_role("button", name="Sign out").click()
        sign_in(TOKENS["admin"])
        decide(page, "Unban")
        expect(page.locator("li.unban")).to_be_visible()
        assert api.get("check", worker="spammer")["allowed"]


class BlankSite(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_another_site_in_the_same_browser_can_neither_read_nor_act(api, page):
    api.send(crowd())
    attempts = """async ([read, act]) => {
        const body = '{"action": "unban", "by": "other site", "reason": "none"}';
        const json = {"Content-Type": "application/json"};
        const tries = await Promise.allSettled([
            fetch(read).then((answer) => answer.text()),
            fetch(act, {method: "POST", body, mode: "no-cors"}),
            fetch(act, {method: "POST", body, headers: json}),
        ]);
        return tries[0].status;
    }"""
    links = [api.link("/v1/workers"), api.link("/v1/overrides", worker="spammer")]
    with ThreadingHTTPServer(("127.0.0.1", 0), BlankSite) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    assert page.evaluate(attempts, links) == "rejected"
    api.send([{"type": "refresh"}])
    assert not api.get("check", worker="spammer")["allowed"]
    page.goto(api.url)
    assert page.evaluate(attempts, links) == "fulfilled"
    assert api.get("check", worker="spammer")["allowed"]


def test_the_api_reference_can_try_a_route(api, page):
    page.goto(f"{api.url}/docs")
    route = page.locator(".route", has_text="/v1/check")
    route.locator("summary").click()
    route.get_by_label("worker").fill("stranger")
    with page.expect_popup() as answer:
        route.get_by_role("button", name="Try it").click()
    expect(answer.value.locator("body")).to_contain_text('"allowed":true')


def test_the_report_shows_the_same_views_from_one_file(tmp_path, page):
    project = Project()
    alerts = [o for event in hostile_crowd() for o in project.apply(event) if isinstance(o, Alert)]
    bans = Table("Who is banned", ["Worker", "After"], [[MARKUP, 20]])
    backtest = Section("Backtest", MARKUP, [("Money saved", "$12", "of $20")], [bans])
    write_report(project, tmp_path / "r.html", alerts=alerts, source=MARKUP, sections=[backtest])
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto((tmp_path / "r.html").as_uri())
    shown = page.locator(".tab:visible")
    expect(shown).to_contain_text("$12")
    shown.get_by_role("link", name=MARKUP).click()
    expect(shown.locator("h1")).to_have_text(re.compile(re.escape(MARKUP) + r"\s+banned"))
    expect(shown.locator(".curve")).to_have_count(1)
    expect(shown.locator(".matrix")).to_be_visible()
    for tab, text in (("Overview", "Labels saved"), ("Alerts", "Spam"), ("Workers", "w3")):
        shown.get_by_role("link", name=tab, exact=True).click()
        expect(shown.locator("main")).to_contain_text(text)
    assert_no_markup_took_effect(page)
    assert len(fetched) == 1


def test_an_empty_project_has_a_report(tmp_path):
    write_report(Project(), tmp_path / "r.html")
    assert "No workers here." in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("counts", "shown"),
    [
        ({"banned": 50, "watch": 2, "biased": 1, "ok": 9}, {"banned": 5, "watch": 2, "biased": 1}),
        ({"banned": 1, "ok": 4, "new": 9}, {"banned": 1, "ok": 4, "new": 3}),
    ],
)
def test_old_bans_do_not_crowd_the_overview(counts, shown):
    picked = shortlist(lambda status: [SimpleNamespace(status=status)] * counts.get(status, 0))
    assert [each.status for each in picked] == list(Counter(shown).elements())


def test_the_matrix_keeps_the_class_order_and_shows_shares_of_each_truth():
    grid = grid_of({"high": {"high": 1.0, "low": 3.0}, "low": {"low": 2.0}}, ["low", "mid", "high"])
    assert grid == (["low", "high"], [("low", 2, [1, 0]), ("high", 4, [0.75, 0.25])], 0)
    many = grid_of({str(n): {str(n): float(n)} for n in range(1, 1001)}, [])
    assert (len(many.classes), many.left_out) == (12, 988)
    assert "1000" in many.classes
