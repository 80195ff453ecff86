"""Opinions, systems, preferences, rankings, texts and teams, in a real browser."""

import io
import json
import threading
import wave
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import expect

from streamer.web.settings import WebSettings
from tests.page.support import (
    one_item,
    opinions,
    pairs,
    press,
    rated_systems,
    rulings,
    saved,
    showing,
    sit_down,
    transcripts,
)
from tests.web.support import Api, command, in_teams, service_in


def test_a_subjective_job_shows_shares_and_its_most_dividing_items(api, page):
    api.send(opinions())
    page.goto(api.link("/project"))
    expect(page.locator(".question").first).not_to_contain_text("right")
    page.get_by_role("link", name="See the items that divide people most").click()
    first = page.locator("tbody tr").first
    expect(first).to_contain_text("split-")
    first.get_by_role("link").click()
    expect(page.locator("th", has_text="People who would give it")).to_be_visible()
    expect(page.locator(".big")).to_contain_text("(mean ")
    assert "People would say" in command(api.url, "item", "split-0", project=api.project)


def test_systems_are_drawn_in_order_on_one_axis(api, page):
    api.send(rated_systems())
    page.goto(api.link("/project"))
    page.get_by_role("link", name="Ranking").click()
    ranks, rows = api.all_rows("ranking"), page.locator("tbody tr")
    expect(rows.locator("td.name bdi")).to_have_text([rank["name"] for rank in ranks])
    places = [float(dot.get_attribute("cx")[:-1]) for dot in rows.locator("circle").all()]
    assert places == sorted(places, reverse=True) and 0 < places[-1] < places[0] < 100
    expect(page.locator("tr.apart")).to_have_count(sum(bool(r["ahead_of_next"]) for r in ranks))
    expect(rows.filter(has_text="judge's opinion")).to_contain_text(["unseen"])
    assert "it is the opinion of judge" in command(api.url, "ranking", project=api.project)
    page.get_by_role("link", name="Blocs and models").click()
    expect(page.get_by_text("typical gap after the offset")).to_be_visible()


def test_a_pairs_two_texts_stand_side_by_side_under_their_names(api, page):
    texts = {"left": "b", "right": "a", "left_text": "From b.", "right_text": "From a."}
    api.send([*pairs(), {"type": "item", "item": "ab", "text": "The prompt.", **texts}])
    sit_down(page, api, item="ab")
    left, right = page.locator(".versus figure").nth(0), page.locator(".versus figure").nth(1)
    expect(left).to_have_text("bFrom b.")
    expect(right).to_have_text("aFrom a.")
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    press(page, "1")
    saved(page, "1 ruled, 0 skipped")
    assert rulings(api) == {"ab": "b"}


def test_a_ranking_is_ruled_by_pressing_its_members_in_order(api, page):
    api.send(one_item("ranking", [list("abcd"), list("abdc"), list("bacd")]))
    sit_down(page, api)
    showing(page)
    for key in ("3", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("alert")).to_contain_text("Give each of them a place")
    for key in ("2", "Backspace", "1", "=", "4", "Enter"):
        page.keyboard.press(key)
    saved(page, "1 ruled, 0 skipped")
    assert json.loads(rulings(api)["it"]) == ["c", ["a", "d"], "b"]


def test_texts_show_their_differences_and_the_consensus_is_edited(api, page):
    api.send(transcripts())
    page.goto(api.link("/item", item="it"))
    expect(page.locator(".layers ins")).to_have_text(["hat"])
    assert sorted(page.locator(".layers del").all_inner_texts()) == ["cat", "the"]
    sit_down(page, api)
    expect(page.locator("textarea")).to_have_value(api.get("item", item="it")["label"])
    for key in ("e", "Control+a"):
        page.keyboard.press(key)
    page.keyboard.type("A cat sat, surely.")
    page.keyboard.press("Enter")
    saved(page, "1 ruled, 0 skipped")
    assert rulings(api) == {"it": "A cat sat, surely."}


class Sounds(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "audio/wav")
        self.end_headers()
        with wave.open(sound := io.BytesIO(), "wb") as file:
            file.setparams((1, 2, 8_000, 0, "NONE", ""))
            file.writeframes(bytes(16_000))
        self.wfile.write(sound.getvalue())


def test_a_recording_plays_only_from_an_allowed_host(api, page, http, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Sounds) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{site.server_port}"
        events = transcripts(url=f"http://{host}/clip?id=7")
        api.send(events)
        sit_down(page, api)
        showing(page)
        expect(page.locator("audio")).to_have_count(0)
        with service_in(tmp_path, WebSettings(port=0, image_hosts=(host,))) as url:
            allowed = Api(url, "speech", http)
            allowed.send(events)
            sit_down(page, allowed)
            press(page, "p")
            expect(page.locator("audio")).to_have_js_property("duration", 1)
        site.shutdown()


def test_a_manager_picks_a_week_and_takes_its_report(api, page):
    api.send(in_teams())
    page.goto(api.link("/project"))
    page.get_by_role("link", name="Teams").click()
    page.get_by_label("From").fill("2026-03-02")
    page.get_by_label("Before").fill("2026-03-09")
    page.get_by_role("button", name="Show").click()
    week = api.get("team", team="south", since="2026-03-02", until="2026-03-09")["total"]
    row = page.locator("tr", has=page.get_by_role("link", name="south"))
    expect(row.locator("td").nth(2)).to_have_text(str(week["labels"]))
    with page.expect_download() as download:
        row.get_by_role("link", name="Report").click()
    page.set_content(Path(download.value.path()).read_text())
    expect(page.locator(".figure b").first).to_have_text(str(week["labels"]))
