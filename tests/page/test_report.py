"""report.html, in a real browser."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from streamer import Alert, Project
from streamer.web.report import ReportTab, ReportTable, write_report
from tests.page.support import (
    assert_no_markup_took_effect,
    boxes,
    hostile_crowd,
    pairs,
    spans,
    with_capitals,
    with_sources,
)
from tests.web.support import MARKUP


def test_the_report_shows_the_same_views_from_one_file(tmp_path, page):
    project = Project()
    alerts = [o for event in hostile_crowd() for o in project.apply(event) if isinstance(o, Alert)]
    bans = ReportTable("Who is banned", ["Worker", "After"], [[MARKUP, 20]])
    backtest = ReportTab("Backtest", MARKUP, [("Money saved", "$12", "of $20")], [bans])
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
    for tab, text in (("Overview", "How good are"), ("Alerts", "Spam"), ("Workers", "w3")):
        shown.get_by_role("link", name=tab, exact=True).click()
        expect(shown.locator("main")).to_contain_text(text)
    shown.get_by_role("link", name="Review", exact=True).click()
    shown.locator("td.name a").first.click()
    expect(shown.locator("blockquote")).to_have_text(MARKUP)
    assert_no_markup_took_effect(page)
    assert len(fetched) == 1


def test_an_empty_project_has_a_report(tmp_path):
    write_report(Project(), tmp_path / "r.html")
    assert "No workers here." in (tmp_path / "r.html").read_text()


def test_the_report_keeps_the_files_warnings_and_explains_a_misspelling(tmp_path, page):
    rows = (",".join(event.values()) for event in with_capitals())
    (tmp_path / "labels.csv").write_text("\n".join(["item,worker,label", *rows]))
    command = [sys.executable, "-m", "streamer", "replay", "labels.csv", "--out", "."]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    page.goto((tmp_path / "report.html").as_uri())
    shown = page.locator(".tab:visible")
    expect(shown.locator(".notice", has_text="'Cat'")).to_contain_text("Check the file")
    shown.get_by_role("link", name="shouts").first.click()
    expect(shown.get_by_text("a matter of spelling").first).to_be_visible()


@pytest.mark.parametrize(
    ("events", "steps", "drawn"),
    [
        (with_sources(), ["Blocs and models"], "text=Could it stand in"),
        (with_sources(), ["Blocs and models"], ".card:has(.badge.bloc):has-text('v0')"),
        (pairs(), ["Ranking"], ".interval"),
        (spans(), ["Review", "it"], "mark"),
        (boxes(), ["Review", "it"], ".frame rect"),
    ],
    ids=["models", "blocs", "ranking", "spans", "boxes"],
)
def test_the_report_has_the_pages_findings_and_drawings(tmp_path, page, events, steps, drawn):
    project = Project()
    project.apply_many([*events, {"type": "refresh"}])
    write_report(project, tmp_path / "r.html")
    page.goto((tmp_path / "r.html").as_uri())
    shown = page.locator(".tab:visible")
    for step in steps:
        shown.get_by_role("link", name=step, exact=True).click()
    expect(shown.locator(drawn).first).to_be_visible()
