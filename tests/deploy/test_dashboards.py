"""The dashboards and rules, asked of a real Prometheus that scrapes the service as deployed."""

import re
import sys
from contextlib import ExitStack, closing
from math import isfinite

import httpx
import pytest
from msgspec.structs import replace

from streamer.core.api.events import Label, Refresh, Ruling, SetPolicy
from streamer.core.compiled import cache_folder
from streamer.runtime.settings import Settings
from streamer.runtime.wiring import open_log, open_store
from streamer.simulate.crowd import simulate
from tests.deploy.manifests import DEPLOY, compose, dashboards, image_command, read_yaml, rules
from tests.runtime.progress import wait_until_applied
from tests.servers import Alertmanager, Prometheus, RedisServer, Server, wait_until
from tests.servers.process import PLAIN_HTTP

PROJECT = "pets"
CACHE = cache_folder().parent  # the image has its own
GRAFANA_VARIABLES = {"$project": PROJECT, "$__rate_interval": "10m"}
QUERIES = {
    f"{name}: {panel['title']}: {target['refId']}": target["expr"]
    for name, dashboard in dashboards().items()
    for panel in dashboard["panels"]
    for target in panel.get("targets", ())
}


class Deployed(Server):
    """The image's command, with these variables."""

    def __init__(self, variables):
        super().__init__()
        self.variables = variables | {"STREAMER_PORT": self.port, "STREAMER_CACHE": CACHE}

    def command(self):
        settings = [f"{name}={value}" for name, value in self.variables.items()]
        return ["env", "-i", *settings, sys.executable, "-m", *image_command()]

    def is_ready(self):
        try:
            url = f"http://127.0.0.1:{self.port}/health/ready"
            return httpx.get(url, **PLAIN_HTTP).is_success
        except httpx.TransportError:
            return False


@pytest.fixture(scope="module")
def prometheus(kafka):
    """Compose's settings on local servers, after a crowd, a restart and the rest of the crowd."""
    events = [SetPolicy({"cost": {"budget_labels": 9_000}}, project=PROJECT)]
    crowd = simulate(1, items=300, workers=20, gold_share=0.1, project=PROJECT)
    events += (replace(e, team=f"t{e.worker[1]}") if type(e) is Label else e for e in crowd.events)
    checked = list(crowd.truth.items())[::10]
    events += (Ruling(i, truth, random=True, project=PROJECT) for (i, _), truth in checked)
    events.append(Refresh(project=PROJECT))
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer())
        alertmanager = stack.enter_context(Alertmanager(read_yaml("prometheus/alertmanager.yml")))
        settings = Settings(kafka=kafka.bootstrap, redis=redis.url, prefix="dashboards")
        local = {
            "STREAMER_KAFKA": settings.kafka,
            "STREAMER_REDIS": settings.redis,
            "STREAMER_PREFIX": settings.prefix,
            "STREAMER_ALERTMANAGER": alertmanager.url,
        }
        service = stack.enter_context(
            Deployed(compose()["services"]["streamer"]["environment"] | local)
        )
        log = stack.enter_context(closing(open_log(settings)))
        store = stack.enter_context(closing(open_store(settings)))
        assert wait_until_applied(store, log.append(events[:500]), 120)

        (scrape,) = read_yaml("prometheus/prometheus.yml")["scrape_configs"]
        scrape["static_configs"] = [{"targets": [f"127.0.0.1:{service.port}"]}]
        server = Prometheus(
            rule_files=[DEPLOY / "prometheus/rules.yml"],
            config={"scrape_configs": [scrape]},
        )
        token = server.folder / scrape["authorization"]["credentials_file"]
        token.write_text(compose()["configs"]["read-token"]["content"])
        stack.enter_context(server)
        # A rate needs a sample from before.
        wait_until(lambda: server.query("streamer_outbox_depth"), "a first scrape", 120)
        service.restart()  # so that there is a project to load
        assert wait_until_applied(store, log.append(events[500:]), 120)
        wait_until(lambda: server.query('streamer_workers{status="banned"} > 0'), "a ban", 120)
        yield server


def filled_in(expression):
    for name, value in GRAFANA_VARIABLES.items():
        expression = expression.replace(name, value)
    return expression


@pytest.mark.parametrize("name", QUERIES)
def test_every_panel_has_data(prometheus, name):
    # That fallback would hide a misspelt metric.
    expression = filled_in(QUERIES[name]).removesuffix(" or vector(0)")

    def has_numbers():
        found = prometheus.query(expression)
        return found and all(isfinite(float(series["value"][1])) for series in found)

    wait_until(has_numbers, expression)


def test_every_legend_names_a_label_of_its_series(prometheus):
    panels = [panel for dashboard in dashboards().values() for panel in dashboard["panels"]]
    for target in (target for panel in panels for target in panel.get("targets", ())):
        wanted = set(re.findall(r"\{\{(\w+)\}\}", target["legendFormat"]))
        for series in prometheus.query(filled_in(target["expr"])):
            assert wanted <= series["metric"].keys(), target


def test_the_project_menu_lists_the_project(prometheus):
    menu = dashboards()["label-quality"]["templating"]["list"][1]["query"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", menu).groups()
    assert [series["metric"][label] for series in prometheus.query(metric)] == [PROJECT]


@pytest.mark.parametrize("name", rules())
def test_every_rule_reads_series_that_exist_and_is_quiet(prometheus, name):
    expression = rules()[name]["expr"]
    selectors = re.findall(r"\b(?:up\b|(?:streamer|process)_\w+)(?:\{.*?\})?", expression)
    assert selectors
    assert [selector for selector in selectors if not prometheus.query(selector)] == []
    assert prometheus.query(f'ALERTS{{alertname="{name}", alertstate="firing"}}') == []


def test_bans_reach_alertmanager(prometheus):
    sent = 'streamer_delivered_total{destination="alertmanager"} > 0'
    wait_until(lambda: prometheus.query(sent), "a delivery to Alertmanager")
