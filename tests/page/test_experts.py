"""The Review screen when things meet: several experts and tabs, new classes, and undoing."""

from playwright.sync_api import expect

from tests.page.support import (
    one_item,
    open_dialog,
    policy,
    press,
    rulings,
    saved,
    showing,
    sit_down,
    submit,
    suspect_gold,
    ties,
    two_views,
)
from tests.web.support import CLASSES, crowd


def keys(page):
    buttons = page.locator(".choices button")
    return dict(zip(*(buttons.locator(s).all_inner_texts() for s in (".name", "kbd")), strict=True))


def test_on_grades_a_digit_rules_itself(api, page):
    events = one_item("ordinal", [6, 8])
    events[0] = policy(scale="ordinal", classes=list(range(11)))
    api.send(events)
    sit_down(page, api)
    showing(page)
    assert keys(page) == {str(n): str(n) for n in range(10)} | {"10": "A"}
    press(page, "7")
    saved(page, "1 ruled, 0 skipped")
    assert rulings(api) == {"it": "7"}


def test_a_typed_class_moves_no_key_and_goes_with_its_undo(api, page):
    api.send(ties(12)[1:])
    sit_down(page, api)
    typed_on, before = showing(page), keys(page)
    page.get_by_label("Another class").fill("ant")
    page.keyboard.press("Enter")
    saved(page, "1 ruled, 0 skipped")
    other = page.context.new_page()
    sit_down(other, api, "another")
    showing(other)
    assert keys(other) == before | {"ant": "5"}
    page.keyboard.press("u")
    expect(page.locator("#tally")).to_have_text("0 ruled, 0 skipped")
    expect(page.get_by_label("Another class")).to_have_value("")
    page.reload()
    assert (showing(page), keys(page)) == (typed_on, before)


def test_a_name_that_is_typed_before_the_script_comes_is_kept(api, page):
    api.send(ties(1))
    late = []
    page.route("**/review.js", lambda route: late.append(route))
    page.goto(api.link("/review"), wait_until="commit")
    page.get_by_label("Your name").fill("expert")
    while not late:
        page.wait_for_timeout(20)
    late[0].continue_()
    page.get_by_role("button", name="owl").click()
    saved(page, "1 ruled, 0 skipped")


def test_each_tab_keeps_its_own_name(api, page):
    api.send(ties(2))
    sit_down(page, api, "first")
    other = page.context.new_page()
    other.goto(page.url)
    showing(other)
    expect(other.get_by_label("Your name")).to_have_value("")
    other.get_by_label("Your name").fill("second")
    page.reload()
    expect(page.get_by_label("Your name")).to_have_value("first")


def test_an_undo_that_fails_says_so_and_can_be_tried_again(api, page):
    api.send(ties(4))
    sit_down(page, api)
    item = press(page, "3")
    saved(page, "1 ruled, 0 skipped")
    page.route("**/review/undo?*", lambda route: route.abort(), times=1)
    page.keyboard.press("u")
    expect(page.get_by_role("alert")).to_contain_text(f"{item} was not undone")
    saved(page, "1 ruled, 0 skipped")
    assert showing(page) != item and rulings(api) == {item: "fox"}
    page.keyboard.press("u")
    expect(page.locator("#tally")).to_have_text("0 ruled, 0 skipped")
    assert showing(page) == item and rulings(api) == {}


def test_an_undo_never_takes_away_a_colleagues_ruling(api, page):
    api.send(ties(4))
    sit_down(page, api, "A")
    item = press(page, "3")
    saved(page, "1 ruled, 0 skipped")
    other = page.context.new_page()
    sit_down(other, api, "B", item=item)
    press(other, "4")
    saved(other, "1 ruled, 0 skipped")
    page.keyboard.press("u")
    expect(page.get_by_role("alert")).to_contain_text("'B' has ruled 'owl'")
    assert rulings(api) == {item: "owl"}
    other.keyboard.press("u")
    expect(other.locator("#tally")).to_have_text("0 ruled, 0 skipped")
    ruling = api.get("detail", item=item)["ruling"]
    assert (ruling["label"], ruling["by"]) == ("fox", "A")


def test_suspect_gold_is_suspect_again_after_an_undo_and_is_corrected_once(api, page):
    api.send(suspect_gold())
    before, other = api.get("detail", item="odd"), page.context.new_page()
    for tab, name in ((page, "A"), (other, "B")):
        sit_down(tab, api, name, item="odd")
    for key in ("Enter", "3"):
        assert press(page, key) == "odd"
        saved(page, "1 ruled, 0 skipped")
        page.keyboard.press("u")
        expect(page.locator("#tally")).to_have_text("0 ruled, 0 skipped")
        after = api.get("detail", item="odd")
        assert (after["gold"], after["suspect_gold"], after["ruling"]) == ("owl", True, None)
        assert after["consensus"]["label"] == before["consensus"]["label"] == "cat"
    press(page, "1")
    saved(page, "1 ruled, 0 skipped")
    press(other, "2")
    expect(other.get_by_role("alert")).to_contain_text("'A' has ruled 'cat'")
    assert api.get("detail", item="odd")["gold"] == "cat"


def test_a_stale_dialog_gives_the_real_cause_and_withdraws_nothing(api, page):
    ruling = {"type": "ruling", "item": "tie-0", "label": "fox", "by": "A"}
    api.send([*ties(1), ruling])
    page.goto(api.link("/item", item="tie-0"))
    dialog = open_dialog(page, "Withdraw ruling")
    api.send([ruling | {"label": "owl", "by": "B"}])
    submit(dialog)
    expect(dialog.get_by_role("alert")).to_contain_text("'B' has ruled 'owl'")
    assert rulings(api) == {"tie-0": "owl"}


def test_items_that_another_tab_holds_are_counted_and_come_when_it_goes(api, page):
    api.send(ties(3))
    disputed = api.get("project")["items"]["disputed"]
    other = page.context.new_page()
    sit_down(other, api, only="disputed")
    item = showing(other)
    sit_down(page, api, only="disputed")
    expect(page.locator("#card")).to_contain_text(f"another expert or tab: {disputed}")
    other.close(run_before_unload=True)
    assert showing(page) == item
    third = page.context.new_page()
    sit_down(third, api, only="disputed")
    third.get_by_role("button", name="Show them anyway").click()
    assert showing(third) == item


def test_an_audit_samples_every_view_and_the_overview_gives_the_weakest(api, page):
    events, truths = two_views()
    api.send(events)
    sit_down(page, api, audit="true")
    other = page.context.new_page()
    sit_down(other, api, "holds some", audit="true")
    showing(other)
    for _ in range(40):
        place = showing(page), page.locator("article h2 small").inner_text()
        page.keyboard.press(str(CLASSES.index(truths[place]) + 1))
    saved(page, "40 ruled, 0 skipped")
    audits = {each["view"]: each for each in api.get("audit")}
    assert all(17 <= each["overall"]["sampled"] <= 23 for each in audits.values())
    assert [each["passed_over"] for each in audits.values()] == [0, 0]
    page.goto(api.link("/project"))
    expect(page.locator("#headline")).to_contain_text("in the weakest view, hard")
    hard = audits["hard"]["overall"]["accuracy"]
    expect(page.locator("#headline .big")).to_contain_text(f"{hard:.0%} right")


def test_a_changed_ruling_stays_in_the_audit(api, page):
    api.send(ties(0))
    sit_down(page, api, audit="true")
    item = press(page, "1")
    saved(page, "1 ruled, 0 skipped")
    page.goto(api.link("/item", item=item))
    page.get_by_role("link", name="Change ruling").click()
    press(page, "2")
    saved(page, "1 ruled, 0 skipped")
    assert api.get("audit")[0]["overall"]["sampled"] == 1


def test_a_lone_label_is_accepted_fixed_or_rejected_with_a_reason(api, page):
    api.send([event for event in crowd(items=5) if event["worker"] == "spammer"])
    api.send([{"item": "other", "worker": "w0", "label": "dog"}])
    sit_down(page, api, item="img-0")
    press(page, "r")
    page.keyboard.type("Not a cat.")
    page.keyboard.press("Enter")
    saved(page, "0 ruled, 1 rejected, 0 skipped")
    [rejection] = api.get("detail", item="img-0")["rejections"]
    assert [rejection[key] for key in ("worker", "by", "reason")] == [
        "spammer",
        "expert",
        "Not a cat.",
    ]
    page.keyboard.press("u")
    expect(page.locator("#tally")).to_have_text("0 ruled, 0 skipped")
    assert api.get("detail", item="img-0")["votes"][0]["counted"]
    accepted, fixed = press(page, "Enter"), press(page, "2")
    saved(page, "2 ruled, 0 skipped")
    assert rulings(api) == {accepted: "cat", fixed: "dog"}
