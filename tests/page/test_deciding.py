"""Decisions about workers, and signing in, in a real browser."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.page.support import WHY, decide, open_dialog, policy, sign_in, submit, with_sources
from tests.web.support import GUARDED, TOKENS, Api, bearer, crowd, service_in


def actions(api, worker):
    return [decision["action"] for decision in api.get("worker", worker=worker)["history"]]


@pytest.fixture
def spammer(api, page):
    api.send(crowd())
    page.goto(api.link("/worker", worker="spammer"))


@pytest.fixture
def admin(guarded_url, request):
    with httpx.Client(headers=bearer("admin"), timeout=60, trust_env=False) as http:
        api = Api(guarded_url, request.node.name, http)
        api.send(crowd())
        yield api


@pytest.mark.parametrize("name", ["spammer", "../a\r\nb"])
def test_an_unban_from_the_page_takes_effect(api, page, name):
    api.send(crowd(name))
    page.goto(api.link("/project"))
    page.locator("td.name a").first.click()
    expect(page.locator("h1 .badge")).to_have_text(["banned"])
    decide(page, "Unban", why="First line.\nSecond line.")
    expect(page.locator("li.unban p")).to_be_visible()
    assert page.locator("li.unban p").inner_text() == "First line.\nSecond line."
    assert api.get("check", worker=name)["allowed"]


def test_a_ban_by_hand_keeps_its_note_private_and_shows_as_a_decision(api, page):
    api.send([event | {"time": 1_000_000_000} for event in crowd()])
    page.goto(api.link("/worker", worker="w1"))
    dialog = open_dialog(page, "Ban", why="Shares an account.")
    dialog.get_by_label("Message to the worker").fill("Please write to us.")
    submit(dialog)
    expect(page.locator(".notice.banned")).to_contain_text("Banned by review team")
    expect(page.locator(".figure", has_text="Risk")).not_to_contain_text("%")
    assert api.get("check", worker="w1")["reason"] == "Please write to us."
    decide(page, "Unban")
    expect(page.locator("li.unban")).to_be_visible()
    page.get_by_role("link", name="Alerts").click()
    decisions = page.locator(".feed > li", has_text="Ban by a person")
    expect(decisions).to_have_count(2)
    assert not any("2001-" in text for text in decisions.all_inner_texts())


def test_a_decision_on_a_record_that_has_changed_is_refused(api, page, spammer):
    dialog = open_dialog(page, "Unban")
    other = page.context.new_page()
    other.goto(page.url)
    decide(other, "Trust")
    expect(other.locator("h1")).to_contain_text("trusted")
    submit(dialog)
    expect(dialog.get_by_role("alert")).to_contain_text("'review team' decided trust")
    assert actions(api, "spammer") == ["ban", "trust"]
    dialog.get_by_role("button", name="Close").click()
    page.get_by_role("button", name="Remove trust").click()
    expect(dialog.get_by_label("Why")).to_have_value(WHY)
    submit(dialog)
    expect(page.locator("li.untrust")).to_be_visible()
    assert not api.get("worker", worker="spammer")["trusted"]


def test_spaces_are_refused_and_a_double_click_is_one_decision(api, page, spammer):
    dialog = open_dialog(page, "Unban", by="  ", why=" \n ")
    submit(dialog)
    expect(dialog.get_by_role("alert")).to_contain_text("spaces do not count")
    dialog.get_by_label("Your name").fill("review team")
    dialog.get_by_label("Why").fill(WHY)
    dialog.locator("button.primary").dblclick()
    expect(page.locator("li.unban")).to_be_visible()
    api.send([{"type": "refresh"}])
    assert actions(api, "spammer") == ["ban", "unban"]


def test_a_reason_outlives_a_lost_connection_and_a_reload(api, page, spammer):
    dialog = open_dialog(page, "Unban")
    page.context.set_offline(True)
    submit(dialog)
    expect(dialog.get_by_role("alert")).to_contain_text("did not answer")
    expect(page.get_by_role("status")).to_have_text("Not connected")
    page.context.set_offline(False)
    page.reload()
    page.get_by_role("button", name="Unban").click()
    expect(dialog.get_by_label("Why")).to_have_value(WHY)


def test_held_bans_are_listed_and_wait_for_a_person(api, page):
    api.send([policy(bans={"limit_count": 1, "limit_share": 0.01})])
    for number, name in enumerate(("first", "second", "third")):
        api.send(crowd(name, first=100 * number))
    page.goto(api.link("/project"))
    page.get_by_role("link", name="Confirm or clear 2 held bans").click()
    expect(page.locator("td.name")).to_have_text(["second", "third"])
    page.get_by_role("link", name="third").click()
    assert api.get("check", worker="third")["allowed"]
    decide(page, "Ban")
    expect(page.locator("h1 .badge")).to_have_text(["banned"])
    expect(page.locator(".notice.banned")).not_to_contain_text("waits")
    assert not api.get("check", worker="third")["allowed"]
    page.goto(api.link("/worker", worker="second"))
    dialog = open_dialog(page, "Clear")
    expect(dialog.get_by_role("heading")).to_have_text("Clear second")
    submit(dialog)
    expect(page.locator("h1")).not_to_contain_text("held")


def test_a_whole_bloc_is_banned_in_one_step_and_that_is_undone(api, page):
    api.send(with_sources())
    page.goto(api.link("/project"))
    page.get_by_role("link", name="Blocs and models").click()
    expect(page.locator(".card", has_text="Could it stand in")).to_contain_text("bot")
    bloc = page.locator(".card", has=page.get_by_role("link", name="v0"))
    bloc.get_by_role("button", name="Ban bloc").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Your name").fill("review team")
    dialog.get_by_label("Why").fill("They copy one another.")
    submit(dialog)
    expect(bloc).to_contain_text("4 banned")
    assert not any(api.get("check", worker=f"v{n}")["allowed"] for n in range(4))
    dialog = open_dialog(page, "Undo")
    assert api.decide("v0", "trust").is_success
    submit(dialog)
    expect(dialog.get_by_role("alert")).to_contain_text("'review team' decided trust")
    dialog.get_by_role("button", name="Close").click()
    expect(bloc).to_contain_text("1 trusted: v0")
    decide(page, "Undo")
    expect(bloc).not_to_contain_text("banned by")
    assert all(api.get("check", worker=f"v{n}")["allowed"] for n in range(4))


def test_a_blocs_card_shows_automatic_bans_and_links_to_no_empty_queue(api, page):
    events = [e | {"worker_group": "vendor"} if e["worker"] == "spammer" else e for e in crowd()]
    api.send(events)
    more = [{"item": "x", "worker": "v", "worker_group": "vendor", "label": "cat"}]
    models = [e | {"worker": m, "worker_kind": "model"} for e in events[::4] for m in ("m1", "m2")]
    api.send([*more, *models, {"type": "refresh"}])
    page.goto(api.link("/blocs"))
    record = api.get("worker", worker="spammer")
    said = "1 banned by streamer" if record["status"] == "banned" else "1 with a ban that is held"
    expect(page.locator(".card", has_text="vendor")).to_contain_text(f"{said}: spammer")
    of_models = page.locator(".card", has_text="Models err alike")
    expect(of_models).to_contain_text("m2")
    expect(of_models.get_by_role("link", name="Rule on")).to_have_count(0)
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)


def test_only_the_admin_token_can_decide(admin, page):
    page.goto(admin.link("/worker", worker="spammer"))
    refusals = {"wrong": "not one of", TOKENS["send"]: "is the send token", "caf\xe9": "ASCII"}
    for token, cause in refusals.items():
        sign_in(page, token)
        expect(page.get_by_role("alert")).to_contain_text(cause)
    sign_in(page, TOKENS["read"])
    expect(page.get_by_text("Sign in with the admin token")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, TOKENS["admin"])
    decide(page, "Unban")
    expect(page.locator("li.unban")).to_be_visible()
    assert admin.get("check", worker="spammer")["allowed"]


def test_a_sign_out_that_fails_says_so_and_one_that_works_ends_the_cookie(admin, page, http):
    page.goto(admin.link("/project"))
    sign_in(page, TOKENS["admin"])
    expect(page.get_by_text("What needs me now?")).to_be_visible()
    [cookie] = page.context.cookies()
    old = {"Cookie": f"{cookie['name']}={cookie['value']}"}
    page.context.set_offline(True)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("alert")).to_contain_text("You are still signed in")
    page.context.set_offline(False)
    assert http.get(admin.link("/project"), headers=old).status_code == 200
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert http.get(admin.link("/project"), headers=old).status_code == 401


def test_services_on_two_ports_keep_their_sessions_apart(admin, page, tmp_path):
    with service_in(tmp_path, GUARDED) as other:
        for url in (admin.url, other):
            page.goto(url)
            sign_in(page, TOKENS["admin"])
            expect(page.get_by_role("heading", name="Projects")).to_be_visible()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
    page.goto(admin.link("/worker", worker="spammer"))
    decide(page, "Unban")
    expect(page.locator("li.unban")).to_be_visible()
