"""The Review screen, an item's page and the audit, in a real browser."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from streamer.web.settings import WebSettings
from tests.page.support import (
    SENTENCE,
    boxes,
    decide,
    one_item,
    pairs,
    press,
    rulings,
    saved,
    showing,
    sit_down,
    spans,
    suspect_gold,
    ties,
)
from tests.web.support import CLASSES, Api, service_in


def test_a_hundred_items_take_a_hundred_keys(api, page):
    api.send(ties(100))
    sit_down(page, api)
    given = {press(page, str(number % 4 + 1)): CLASSES[number % 4] for number in range(100)}
    saved(page, "100 ruled, 0 skipped")
    assert len(given) == 100
    assert rulings(api) == given


def test_skip_leaves_an_item_and_undo_takes_a_ruling_back(api, page):
    api.send(ties(5))
    sit_down(page, api)
    expect(page.locator("blockquote")).to_contain_text("Pet number")
    expect(page.locator("article tbody tr")).to_have_count(4)
    skipped = press(page, "s")
    page.get_by_label("A note").fill("It has whiskers.")
    page.keyboard.press("Enter")
    first = press(page, "3")
    undone = press(page, "4")
    page.keyboard.press("u")
    assert showing(page) == undone != skipped
    saved(page, "1 ruled, 1 skipped")
    assert rulings(api) == {first: "fox"}
    ruling = api.get("detail", item=first)["ruling"]
    assert (ruling["by"], ruling["reason"]) == ("expert", "It has whiskers.")
    offered = page.locator(".chosen .name").inner_text()
    page.keyboard.press("Enter")
    saved(page, "2 ruled, 1 skipped")
    assert rulings(api) == {first: "fox", undone: offered}


def test_the_first_screen_leads_to_the_disputed_items_alone(api, page):
    api.send(ties(3))
    disputed = {row["item"] for row in api.all_rows("items", status="disputed")}
    page.goto(api.link("/project"))
    page.get_by_role("link", name=f"Rule on {len(disputed)} disputed items").click()
    page.wait_for_url("**/review*")  # and for its script, which takes the keys
    page.get_by_label("Your name").fill("expert")
    page.keyboard.press("Enter")
    assert {press(page, "s") for _ in disputed} == disputed
    expect(page.get_by_text("Nothing else waits for you")).to_be_visible()


def test_two_experts_get_different_items(api, page):
    api.send(ties(30))
    other = page.context.new_page()
    for tab in (page, other):
        sit_down(tab, api, "the same name")
    taken = [press(tab, "1") for _ in range(12) for tab in (page, other)]
    for tab in (page, other):
        saved(tab, "12 ruled, 0 skipped")
    assert len(set(taken)) == len(rulings(api)) == 24


def test_a_ruling_that_came_first_stands_and_a_lost_one_comes_back(api, page):
    api.send(ties(8))
    sit_down(page, api)
    item = showing(page)
    api.send([{"type": "ruling", "item": item, "label": "owl", "by": "another"}])
    press(page, "1")
    expect(page.get_by_role("alert")).to_contain_text("'another' has ruled 'owl'")
    page.context.set_offline(True)
    lost = press(page, "2")
    expect(page.get_by_role("alert")).to_contain_text(f"{lost} was not saved")
    page.context.set_offline(False)
    press(page, "s")
    assert press(page, "2") == lost
    saved(page, "1 ruled, 2 skipped")
    assert rulings(api) == {item: "owl", lost: "dog"}


def test_the_audit_hides_the_crowds_answer_and_reaches_the_first_screen(api, page):
    api.send(ties(0))
    answers = {row["item"]: row["label"] for row in api.all_rows("items")}
    sit_down(page, api, audit="true")
    expect(page.locator("article .choices")).not_to_contain_text("vote")
    expect(page.locator("article table, .chosen")).to_be_hidden()
    for number in range(10):
        wrong = number < 2
        press(page, str((CLASSES.index(answers[showing(page)]) + wrong) % 4 + 1))
    saved(page, "10 ruled, 0 skipped")
    page.get_by_role("link", name="See the result").click()
    expect(page.locator("tbody tr").first).to_contain_text("8 of 10")
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#headline")).to_contain_text("an audit of 10")


def test_an_items_page_explains_it_and_turns_a_ruling_into_gold(api, page):
    api.send(ties(1))
    page.goto(api.link("/item", item="tie-0"))
    expect(page.locator(".notice:visible")).to_have_text(api.get("detail", item="tie-0")["why"])
    expect(page.get_by_text("The runner-up is")).to_be_visible()
    expect(page.locator(".card", has_text="4 votes").locator("tbody tr")).to_have_count(4)
    page.get_by_role("link", name="Rule on it").click()
    page.get_by_label("Your name").fill("expert")
    page.get_by_role("button", name="owl").click()
    saved(page, "1 ruled, 0 skipped")
    page.goto(api.link("/item", item="tie-0"))
    decide(page, "Make gold")
    expect(page.get_by_text("Its gold answer is owl")).to_be_visible()
    page.get_by_role("link", name="Correct gold").click()
    page.get_by_role("button", name="fox").click()
    saved(page, "1 ruled, 0 skipped")
    assert api.get("detail", item="tie-0")["gold"] == "fox"
    page.keyboard.press("u")
    expect(page.locator("#tally")).to_have_text("0 ruled, 0 skipped")
    detail = api.get("detail", item="tie-0")
    assert (detail["gold"], detail["ruling"]["label"]) == ("owl", "owl")


def test_suspect_gold_is_confirmed_in_one_step(api, page):
    api.send(suspect_gold())
    page.goto(api.link("/project"))
    expect(page.get_by_role("link", name="Check 1 suspect gold answer")).to_be_visible()
    page.goto(api.link("/item", item="odd"))
    decide(page, "Confirm gold")
    expect(page.locator("#heading")).not_to_contain_text("Confirm gold")
    assert api.get("project")["suspect_gold"] == 0
    assert api.get("item", item="odd")["label"] == "owl"


@pytest.mark.parametrize(
    ("events", "item", "keys", "ruled"),
    [
        (one_item("numeric", [10, 12, 30]), "it", ["1", "7", ".", "5", "Enter"], "17.5"),
        (one_item("nominal", [0, 1, 1]), "it", ["0"], "0"),
        (one_item("tags", [["a b", "cc"], ["a b"], ["a b"]]), "it", ["2", "Enter"], '["a b","cc"]'),
        (pairs(), "ab", ["2"], "b"),
        (spans(), "it", ["3"], "[]"),
    ],
    ids=["number", "digits", "tags", "pair", "spans"],
)
def test_every_kind_of_label_is_ruled_from_the_keyboard(api, page, events, item, keys, ruled):
    api.send(events)
    sit_down(page, api, item=item)
    assert showing(page) == item
    if ruled == "[]":
        keys = [page.get_by_role("button", name="nothing").locator("kbd").inner_text()]
    for key in keys:
        page.keyboard.press(key)
    saved(page, "1 ruled, 0 skipped")
    assert rulings(api) == {item: ruled}


def test_spans_are_marked_in_the_text_beside_the_consensus(api, page):
    api.send(spans())
    page.goto(api.link("/item", item="it"))
    layers = page.locator(".marked")
    expect(layers.nth(0).locator("mark")).to_have_text(["Ada LovelacePER", "LondonLOC"])
    marked = [layer.locator("mark").all_inner_texts() for layer in layers.all()[1:]]
    assert ["AdaPER", "LondonLOC"] in marked and [] in marked and len(marked) == 4
    expect(page.locator("blockquote")).to_have_text(SENTENCE)
    expect(page.locator("dt")).to_have_text(["PER “Ada Lovelace”", "LOC “London”"])


def test_a_number_is_shown_with_its_interval_and_each_vote(api, page):
    api.send([*one_item("numeric", [10, 12, 12, 17]), {"type": "refresh"}])
    page.goto(api.link("/item", item="it"))
    expect(page.locator(".big")).to_contain_text("sure to within")
    expect(page.get_by_text("In brackets is a 95% interval")).to_be_visible()
    expect(page.locator(".dots .vote")).to_have_count(4)


class Pictures(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked += 1
        self.send_response(200)
        self.send_header("Content-Type", "image/svg+xml")
        self.end_headers()
        self.wfile.write(b'<svg xmlns="http://www.w3.org/2000/svg" width="400" height="200"/>')


def test_boxes_lie_on_their_picture_only_if_its_host_is_allowed(api, page, http, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Pictures) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        site.asked, host = 0, f"127.0.0.1:{site.server_port}"
        events = boxes(url=f"http://{host}/cat.svg")
        api.send(events)
        page.goto(api.link("/item", item="it"))
        expect(page.locator(".frame")).to_have_count(4)
        expect(page.get_by_role("link", name="cat.svg")).to_be_visible()
        expect(page.locator("dt")).to_contain_text(["No. 1: cat 100", "at (10, 90)"])
        assert page.locator("img").count() == site.asked == 0
        with service_in(tmp_path, WebSettings(port=0, image_hosts=(host,))) as url:
            allowed = Api(url, "photos", http)
            allowed.send(events)
            page.goto(allowed.link("/item", item="it"))
            frame = page.locator(".frame").first
            expect(frame.locator("svg")).to_have_attribute("viewBox", "0 0 400 200")
            [box] = json.loads(allowed.get("item", item="it")["label"])
            expect(frame.locator("rect")).to_have_count(1)
            assert float(frame.locator("rect").get_attribute("x")) == box["x"]
        site.shutdown()


def test_an_item_named_like_a_script_is_no_link(api, page):
    name = "javascript://x.test/%0Aalert(1)"
    api.send([{"item": name, "worker": "w", "label": "cat"}])
    page.goto(api.link("/item", item=name))
    expect(page.locator("h1")).to_contain_text(name)
    assert page.locator("a:not([href^='/'])").count() == 0


def test_pairs_have_a_ranking(api, page):
    api.send([*pairs(), {"type": "refresh"}])
    page.goto(api.link("/project"))
    page.get_by_role("link", name="Ranking").click()
    expect(page.locator("td.name")).to_have_text(list("abcd"))
