"""What the page shows, in a real browser."""

import sqlite3
import threading
from collections import Counter
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from streamer import Alert, Override, Project
from streamer.web.render import grid_of, shortlist, without_replaced
from tests.page.support import (
    assert_no_markup_took_effect,
    hostile_crowd,
    policy,
    ties,
    two_views,
    with_capitals,
    with_sources,
)
from tests.web.support import MARKUP, Api, crowd, service_in

VIEWS = "/ /project /workers /worker /items /item /review /audit /blocs /teams /opinions /alerts"
VIEWS += " /problems /docs"
# The lowest contrast of any badge, after its colours are laid on a canvas to be read as sRGB.
CONTRAST = """() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    const light = (colour) => {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) =>
            byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    return Math.min(...["", "ok", "banned", "watch", "biased", "trusted", "new"].map((tone) => {
        const badge = document.body.appendChild(document.createElement("span"));
        badge.className = `badge ${tone}`;
        const style = getComputedStyle(badge);
        const ratio = light(style.color) / light(style.backgroundColor);
        return Math.max(ratio, 1 / ratio);
    }));
}"""
HIDDEN_ROWS = """() => [...document.querySelectorAll("main *")].filter((box) =>
    getComputedStyle(box).overflowY !== "visible" && box.scrollHeight > box.clientHeight + 1
).length"""


def visit(page, api, path, **query):
    assert page.goto(api.link(path, **query)).ok, path
    expect(page.get_by_text("Fetching").or_(page.get_by_text("Reading the"))).to_have_count(0)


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


def test_the_first_screen_answers_three_questions(api, page):
    cost = {"price": 0.5, "budget_labels": 1_000}
    lonely = [{"item": f"new-{n}", "worker": "w0", "label": "cat"} for n in range(20)]
    events = ties(3)
    events[0]["policy"]["cost"] = cost
    api.send([*events, *lonely, {"type": "refresh"}])
    summary = api.get("project")
    plan = summary["plan"]
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(api.link("/project"))
    quality, finish, needs = page.locator(".question").all()
    expect(quality).to_contain_text("expected to be right")
    expect(finish).to_contain_text(
        f"{plan['labels']} more labels ({plan['labels_low']} to {plan['labels_high']})"
    )
    expect(finish).to_contain_text(f"{plan['labels'] * 0.5:.2f}")
    expect(finish).to_contain_text(f"{summary['tasks_left']} tasks")
    expect(needs).to_contain_text(f"Rule on {summary['items']['disputed']} disputed items")
    for card in (quality, finish, needs):
        expect(card).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("img", name="Items begun and finished")).to_be_visible()
    expect(page.get_by_role("img", name="Agreement against")).to_be_visible()
    expect(page.locator(".card", has_text="What the crowd confuses")).to_contain_text("fox")


def test_items_with_no_label_yet_are_part_of_the_cost(api, page):
    api.send([{"type": "item", "item": f"i{n}"} for n in range(30)])
    page.goto(api.link("/project"))
    expect(page.locator(".question").nth(1)).to_contain_text("They are for 30 items")
    expect(page.locator(".legend").first).to_contain_text("30 not begun")


def test_disputed_items_are_never_called_finished(api, page):
    votes = [{"item": "tie", "worker": f"w{n}", "label": label} for n, label in enumerate("ab")]
    api.send([policy(stopping={"max_labels": 2}), *votes])
    page.goto(api.link("/project"))
    expect(page.locator(".question").nth(1)).to_contain_text("disputed items need an expert")


def test_selecting_text_pauses_the_page_and_says_so(api, page):
    api.send(crowd())
    page.goto(api.link("/workers"))
    page.locator("td.reason").first.select_text()
    expect(page.get_by_role("status")).to_have_text("Paused")
    page.evaluate("getSelection().empty()")
    expect(page.get_by_role("status")).to_have_text("Live")


def test_focus_stays_with_its_worker_when_rows_move(api, page):
    api.send(crowd())
    page.goto(api.link("/workers"))
    page.get_by_role("link", name="w3").focus()
    api.send(crowd("another", first=100))
    expect(page.get_by_role("link", name="another")).to_be_visible()
    expect(page.get_by_role("link", name="w3")).to_be_focused()


def test_workers_are_paged_and_found_by_part_of_a_name(api, page):
    names = [*(f"w{n:03}" for n in range(117)), "Ann Lee", "Ann  Lee", "Ann Lee "]
    api.send([{"item": f"i{n}", "worker": name, "label": "cat"} for n, name in enumerate(names)])
    page.goto(api.link("/workers"))
    expect(page.locator("tbody tr")).to_have_count(50)
    for step, shown in (("Next", "51 to 100"), ("Next", "101 to 120"), ("Previous", "51 to 100")):
        page.get_by_role("link", name=step).click()
        expect(page.get_by_text(f"{shown} of 120")).to_be_visible()
    page.get_by_label("Part of a name").fill("lee")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("td.name")).to_have_count(3)
    assert len(set(page.locator("td.name").all_inner_texts())) == 3


def test_projects_are_paged_and_found_by_part_of_a_name(tmp_path, http, page):
    label = {"item": "i", "worker": "w", "label": "cat"}
    with service_in(tmp_path) as url:
        Api(url, None, http).send([label | {"project": f"Job {n:02}"} for n in range(52)])
        page.goto(url)
        page.get_by_role("link", name="Next").click()
        expect(page.locator(".project h2")).to_have_text(["Job 50", "Job 51"])
        page.get_by_label("Part of a name").fill("job 3")
        page.get_by_role("button", name="Search").click()
        expect(page.locator(".project")).to_have_count(10)


def test_a_second_spelling_of_a_class_is_pointed_out_beside_its_ban(api, page):
    api.send(with_capitals())
    page.goto(api.link("/project"))
    page.get_by_role("link", name="are one class, merge them").click()
    expect(page.locator("tr", has_text="spelling?")).to_contain_text("shouts")


def test_a_workers_page_has_their_prior_and_their_disagreements_first(api, page):
    prior = {"type": "prior", "worker": "spammer", "accuracy": 0.9, "labels": 200, "source": "may"}
    api.send([prior, *crowd()])
    page.goto(api.link("/worker", worker="spammer"))
    expect(page.get_by_text("a record of 90% on 200 labels from may")).to_be_visible()
    verdicts = page.locator("#labels .badge:is(.ok, .wrong)")
    expect(verdicts).to_have_text(["differs"] * 50)
    page.get_by_role("link", name="Next").click()
    expect(verdicts).to_have_count(40)
    expect(verdicts.last).to_have_text("agrees")


def test_items_are_searched_sorted_and_paged_both_ways(api, page):
    api.send(ties(12))
    names = page.locator("tbody td:first-child a")

    def follow(name):
        with page.expect_navigation():
            page.get_by_role("link", name=name).click()
        return names.all_inner_texts()

    page.goto(api.link("/items"))
    first = names.all_inner_texts()
    assert len({*first, *follow("Next")}) == 72
    assert follow("Previous") == first
    assert follow("Confidence")[0].startswith("tie-")
    assert follow("Confidence")[0].startswith("img-")
    page.get_by_label("Part of a name or text").fill("NUMBER 1")
    page.get_by_role("button", name="Search").click()
    expect(names).to_have_count(3)
    assert sorted(names.all_inner_texts()) == ["tie-1", "tie-10", "tie-11"]
    expect(page.get_by_role("link", name="Confidence ↓")).to_be_visible()


def test_every_downloaded_csv_tells_excel_that_it_is_utf_8(api, page):
    api.send([{"item": "caf\xe9", "worker": "Zo\xeb", "label": "cr\xe8me"}])
    for view, file in (("items", "consensus"), ("items", "votes"), ("workers", "workers")):
        page.goto(api.link(f"/{view}"))
        if view == "items":
            page.get_by_text("Download the labels").click()
        with page.expect_download() as download:
            page.locator(f"[download='{file}.csv']").click()
        text = Path(download.value.path()).read_text("utf-8")
        assert text.startswith("\ufeff") and ("caf\xe9" in text or "Zo\xeb" in text)


def test_a_download_that_is_refused_says_why(api, page):
    api.send(crowd(items=2))
    page.goto(api.link("/ranking"))
    page.get_by_role("link", name="Ranking as CSV").click()
    expect(page.get_by_role("alert")).to_contain_text("ranking.csv was not downloaded")
    reason = api.request("GET", "/v1/ranking.csv").json()["error"]
    expect(page.get_by_role("alert")).to_contain_text(reason[1:])


def test_a_search_ignores_outer_spaces_and_keeps_the_filter(api, page):
    api.send(crowd("w9"))
    page.goto(api.link("/workers", status="banned"))
    page.get_by_label("Part of a name").fill("  w ")
    page.get_by_role("button", name="Search").click()
    expect(page.get_by_label("Part of a name")).to_have_value("w")
    expect(page.locator("td.name")).to_have_text(["w9"])
    page.get_by_role("link", name="All 6").click()
    expect(page.get_by_label("Part of a name")).to_have_value("w")
    assert len(api.get("items", q=" img-89 ")["rows"]) == 1


def test_a_view_whose_audit_has_no_estimate_is_shown_as_such(api, page):
    api.send(two_views(40)[0])
    easy, hard = (api.get("audit/sample", view=view) for view in ("easy", "hard"))
    ruled = [*easy[:5], hard[-1]]
    api.send([row | {"type": "ruling", "drawn": True} for row in ruled])
    assert [each["overall"]["accuracy"] is None for each in api.get("audit")] == [False, True]
    visit(page, api, "/project")
    expect(page.locator("#headline .big")).to_contain_text("right")
    visit(page, api, "/audit")
    expect(page.locator(".card", has_text="hard")).to_contain_text("too many for an estimate")


def test_problems_are_counted_grouped_and_paged(api, page):
    bad = [{"item": f"i{n}", "worker": "w", "label": f"yak{n}"} for n in range(60)]
    api.send([policy(classes=["cat", "dog"]), *bad])
    assert api.request("POST", "/v1/events", json={"item": "i"}).status_code == 422
    page.goto(api.link("/project"))
    page.get_by_role("link", name="Problems 61").click()
    expect(page.locator("td.n")).to_have_text([*["1"] * 10, "50", "1"])
    expect(page.get_by_text("A post that was refused")).to_be_visible()
    page.get_by_role("link", name="Next").click()
    expect(page.locator("li.wrong")).to_have_count(11)
    assert page.goto(api.link("/problems", project="mistyped")).status == 404


def test_a_damaged_project_says_that_it_is_held_and_what_to_do(tmp_path, http, page):
    with service_in(tmp_path) as url:
        Api(url, "pets", http).send(crowd(items=5))
    with closing(sqlite3.connect(tmp_path / "streamer.db")) as db, db:
        assert db.execute("UPDATE pages SET page = x'00'").rowcount
    with service_in(tmp_path) as url:
        api = Api(url, "pets", http)
        api.request("POST", "/v1/events", json=crowd(items=2, first=5)).raise_for_status()
        for view in ("/", "/project", "/workers", "/problems"):
            page.goto(api.link(view))
            expect(page.locator("#held")).to_contain_text("pets is held")
            expect(page.locator("#held")).to_contain_text("8 events")
        page.goto(api.link("/project"))
        expect(page.locator(".needs")).to_contain_text("The project is held")
        assert page.goto(api.link("/item", item="img-1")).status == 503
        expect(page.locator("main")).to_contain_text("streamer rebuild")


def test_markup_stays_text_and_nothing_comes_from_another_host(url, http, page):
    api = Api(url, MARKUP, http)
    api.send(hostile_crowd())
    api.send([policy(method=MARKUP)])
    fetched, complaints = [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    for view in VIEWS.split():
        visit(page, api, view, worker=MARKUP, item=f"{MARKUP}img-1", view=MARKUP)
        assert view == "/docs" or MARKUP in page.locator("main").inner_text() + page.title()
        assert_no_markup_took_effect(page)
    assert all(address.startswith(f"{url}/") for address in fetched)
    assert complaints == []


def test_on_a_phone_no_view_is_too_wide_and_no_row_is_hidden(api, page):
    name = "x" * 256
    api.send(
        [*with_sources(100), *crowd(name, first=100), {"item": name, "worker": "w", "label": name}]
    )
    page.set_viewport_size({"width": 360, "height": 700})
    for view in VIEWS.split():
        visit(page, api, view, worker=name, item=name)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view
        assert page.evaluate(HIDDEN_ROWS) == 0, view
        for tab in page.locator("#tabs a").all():
            expect(tab).to_be_in_viewport(ratio=1)
        for card in page.locator(".card").all():
            assert card.evaluate("card => card.scrollWidth <= card.clientWidth"), view


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_badges_are_legible(url, page, scheme):
    page.emulate_media(color_scheme=scheme)
    page.goto(url)
    assert page.evaluate(CONTRAST) >= 4.5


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


def test_an_alert_that_is_replaced_is_not_shown_as_resolved():
    project, ban = Project(), Override("w", "ban", "review team", "Shares an account.")
    outputs = project.apply_many([ban, ban, replace(ban, action="unban")]).outputs
    alerts = [each for each in outputs if isinstance(each, Alert)]
    assert len(alerts) == 4
    assert [each.state for each in without_replaced(alerts)] == ["firing", "firing", "resolved"]


def test_the_matrix_keeps_the_class_order_and_shows_shares_of_each_truth():
    grid = grid_of({"high": {"high": 1.0, "low": 3.0}, "low": {"low": 2.0}}, ["low", "mid", "high"])
    assert grid == (["low", "high"], [("low", 2, [1, 0]), ("high", 4, [0.75, 0.25])], 0)
    many = grid_of({str(n): {str(n): float(n)} for n in range(1, 1001)}, [])
    assert (len(many.classes), many.left_out) == (12, 988)
    assert "1000" in many.classes
