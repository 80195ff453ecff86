"""The page on Kafka and Redis: two replicas behind a TLS proxy, and a consumer that is behind."""

from contextlib import ExitStack, closing
from uuid import uuid4

import httpx
import pytest
from playwright.sync_api import expect

from streamer.runtime.metrics import Metrics
from streamer.runtime.pipeline import Pipeline
from streamer.runtime.settings import Settings
from streamer.runtime.wiring import open_log, open_store
from streamer.web.api import append
from streamer.web.backend import Backend
from streamer.web.server import serving
from tests.page.support import WHY, decide, open_dialog, sign_in, submit, ties
from tests.servers import wait_until
from tests.servers.balancer import TlsBalancer, self_signed
from tests.web.support import OPEN, TOKENS, Api, bearer, crowd, streamer_run


def pile_up(api):
    """Append 20,000 labels without waiting for them."""
    for first in (1_000, 3_500):
        events = crowd(items=2_500, first=first)
        api.request("POST", "/v1/events", json=events).raise_for_status()


def test_a_leads_day_on_two_replicas_behind_a_tls_proxy(kafka, redis_url, browser, tmp_path):
    flags = ["--kafka", kafka.bootstrap, "--prefix", uuid4().hex, "--redis", redis_url]
    env = {f"STREAMER_{role.upper()}_TOKEN": token for role, token in TOKENS.items()}
    with ExitStack() as stack:
        enter = stack.enter_context
        replicas = [enter(streamer_run(tmp_path / name, *flags, env=env)) for name in "ab"]
        proxy = enter(TlsBalancer(replicas, self_signed(tmp_path)))
        http = enter(httpx.Client(headers=bearer("admin"), timeout=60, trust_env=False))
        api, front = Api(replicas[0], "pets", http), Api(proxy.url, "pets", http)
        api.request("POST", "/v1/events", json=[*ties(20), *crowd(first=100)]).raise_for_status()
        wait_until(lambda: not api.get("check", worker="spammer")["allowed"], "the ban", 120)
        context = enter(browser.new_context(ignore_https_errors=True))
        page, other = context.new_page(), context.new_page()

        page.goto(front.link("/project"))
        sign_in(page, TOKENS["admin"])
        expect(page.get_by_text("What needs me now?")).to_be_visible()
        [cookie] = context.cookies()
        assert cookie["secure"] and cookie["httpOnly"]

        ruled = set()
        for tab in (page, other):
            tab.goto(front.link("/review"))
            tab.get_by_label("Your name").fill("expert")
        for tab in (page, other) * 5:
            ruled.add(tab.locator("article h2 a").inner_text())
            tab.get_by_role("button", name="owl").click()
        for tab in (page, other):
            expect(tab.locator("#tally")).to_contain_text("5 ruled, 0 skipped · saved")
        wait_until(lambda: api.get("project")["rulings"] == len(ruled) == 10, "the rulings")

        page.goto(front.link("/worker", worker="w1"))
        pile_up(api)
        decide(page, "Ban")
        expect(page.locator("li.ban")).to_contain_text(WHY, timeout=120_000)
        expect(page.get_by_role("dialog")).to_be_hidden()

        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        old = {"Cookie": f"{cookie['name']}={cookie['value']}"}
        for url in replicas:
            assert httpx.get(url, headers=old, trust_env=False).status_code == 401
            assert proxy.served[url, "GET"] and proxy.served[url, "POST"]


@pytest.mark.parametrize("overtaken", [False, True])
def test_a_decision_behind_a_backlog_says_so_and_keeps_its_reason(
    kafka, redis_url, http, page, monkeypatch, overtaken
):
    monkeypatch.setattr(append, "WAIT_S", 0.2)
    settings = Settings(kafka=kafka.bootstrap, redis=redis_url, prefix=uuid4().hex, partitions=1)
    with ExitStack() as stack:
        enter = stack.enter_context
        store = enter(closing(open_store(settings, create=True)))
        log = enter(closing(open_log(settings)))
        pipeline = enter(closing(Pipeline(log, store, destinations={}, refresh_after_s=0)))
        backend = Backend(log, store, Metrics().render, pipeline.live, pipeline.ready)
        api = Api(enter(serving(backend, OPEN)), "pets", http)
        api.request("POST", "/v1/events", json=crowd()).raise_for_status()
        pipeline.drain()
        page.goto(api.link("/worker", worker="w1"))
        pile_up(api)
        if overtaken:
            assert not api.decide("w1", "trust").json()["applied"]
        dialog = open_dialog(page, "Ban")
        submit(dialog)
        expect(dialog.get_by_role("alert")).to_contain_text("The service is behind")
        expect(dialog.locator("button.primary")).to_be_disabled()
        assert api.get("check", worker="w1")["allowed"]

        pipeline.drain()
        if overtaken:
            expect(dialog.get_by_role("alert")).to_contain_text("has changed since you opened it")
            expect(dialog.get_by_label("Why")).to_have_value(WHY)
        else:
            expect(dialog).to_be_hidden()
            expect(page.locator("li.ban")).to_contain_text(WHY)
        assert api.get("check", worker="w1")["allowed"] == overtaken
