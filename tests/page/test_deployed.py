"""The page on Kafka and Redis: two replicas behind a TLS proxy, and a consumer that is behind."""

from contextlib import ExitStack, closing
from functools import partial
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
from tests.page import test_experts, test_review
from tests.page.support import WHY, decide, open_dialog, press, saved, sign_in, submit, ties
from tests.servers import RedisServer, wait_until
from tests.servers.balancer import TlsBalancer, self_signed
from tests.web.support import OPEN, TOKENS, Api, bearer, crowd, streamer_run

CHECKER = "checker-0123456789abcdef"


def pile_up(api):
    """Append 20,000 labels without waiting for them."""
    for first in (1_000, 3_500):
        events = crowd(items=2_500, first=first)
        api.request("POST", "/v1/events", json=events).raise_for_status()


@pytest.fixture(scope="module")
def proxy(kafka, tmp_path_factory):
    """Two replicas with tokens, which get the requests in turn."""
    folder = tmp_path_factory.mktemp("replicas")
    (folder / "tokens.toml").write_text(f'[checker]\ntoken = "{CHECKER}"\nrole = "review"')
    flags = ["--kafka", kafka.bootstrap, "--prefix", uuid4().hex]
    flags += ["--tokens", str(folder / "tokens.toml"), "--partitions", "2"]
    env = {"STREAMER_ADMIN_TOKEN": TOKENS["admin"]}
    with ExitStack() as stack:
        enter = stack.enter_context
        flags += ["--redis", enter(RedisServer()).url]
        replicas = [enter(streamer_run(folder / name, *flags, env=env)) for name in "ab"]
        proxy = enter(TlsBalancer(replicas, self_signed(folder)))
        proxy.replicas = replicas
        with httpx.Client(headers=bearer("admin"), trust_env=False) as http:
            for url in replicas:  # until both have their partitions
                post = partial(Api(url, "warm", http).request, "POST", "/v1/events", wait=True)
                wait_until(lambda post=post: post(json=crowd(items=1)).json()["applied"], url, 120)
        yield proxy


@pytest.fixture
def front(proxy, request):
    # The proxy's certificate is the test's own.
    with httpx.Client(headers=bearer("admin"), timeout=60, trust_env=False, verify=False) as http:
        yield Api(proxy.url, request.node.name, http)


def enter_with(page, api, token):
    page.goto(api.url)
    sign_in(page, token)
    expect(page.get_by_role("heading", name="Projects")).to_be_visible()


@pytest.mark.parametrize(
    "scenario",
    [
        test_review.test_skip_leaves_an_item_and_undo_takes_a_ruling_back,
        test_review.test_two_experts_get_different_items,
        test_review.test_the_audit_hides_the_crowds_answer_and_reaches_the_first_screen,
        test_experts.test_an_undo_never_takes_away_a_colleagues_ruling,
        test_experts.test_suspect_gold_is_suspect_again_after_an_undo_and_is_corrected_once,
        test_experts.test_an_audit_samples_every_view_and_the_overview_gives_the_weakest,
        test_experts.test_a_lone_label_is_accepted_fixed_or_rejected_with_a_reason,
    ],
)
def test_on_two_replicas(front, page, scenario):
    enter_with(page, front, TOKENS["admin"])
    scenario(front, page)


def test_a_reviewer_rules_under_their_tokens_name_and_cannot_ban(front, page):
    front.send(ties(2))
    enter_with(page, front, CHECKER)
    page.goto(front.link("/review"))
    item = press(page, "4")
    saved(page, "1 ruled, 0 skipped")
    expect(page.get_by_label("Your name")).to_have_count(0)
    assert front.get("detail", item=item)["ruling"]["by"] == "checker"
    page.goto(front.link("/worker", worker="w1"))
    expect(page.locator("[data-decide]")).to_have_count(0)


def test_a_ban_waits_out_a_backlog_and_a_sign_out_ends_the_cookie_everywhere(proxy, front, page):
    front.send(crowd())
    enter_with(page, front, TOKENS["admin"])
    [cookie] = page.context.cookies()
    assert cookie["secure"] and cookie["httpOnly"]
    page.goto(front.link("/worker", worker="w1"))
    pile_up(front)
    decide(page, "Ban")
    expect(page.locator("li.ban")).to_contain_text(WHY, timeout=120_000)
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    old = {"Cookie": f"{cookie['name']}={cookie['value']}"}
    for url in proxy.replicas:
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
