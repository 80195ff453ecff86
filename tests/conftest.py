"""Shared servers, and what happens when one of their programs is not installed."""

import fcntl
import logging
import os
from collections import Counter, defaultdict
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from tests.servers import (
    Alertmanager,
    KafkaBroker,
    Missing,
    RedisCluster,
    RedisServer,
    chromium_path,
)

os.environ.setdefault("OMP_NUM_THREADS", "1")
logging.getLogger("kafka").setLevel(logging.CRITICAL)  # it logs every retry of an outage

settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")

_SLOW_FIRST = (
    "web/test_schema",
    "docs/",
    "runtime/",
    "core/",
    "page/",
    "kinds/",
    "offline/",
    "web/",
)
_NEED_NO_ENGINE = (
    *("log/", "sinks/test_kafka", "sinks/test_alertmanager", "deploy/test_manifests"),
    *("methods/test_laws", "methods/test_aggregation", "store/test_redis", "store/test_owning"),
    *("formats/test_any_bytes", "formats/test_tables", "formats/test_platforms"),
)
_FEW_FILES = 10  # a run of so few compiles only the kinds that it uses

_left_out = defaultdict(Counter)  # what is missing, then the test file: how many tests


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=3, help="how many times to kill the service")
    parser.addoption("--labels-file", help="send this file through Kafka, not a simulated crowd")


@pytest.fixture(scope="session")
def kafka():
    """One broker for the whole run, so each test names its own topics and groups."""
    with KafkaBroker() as broker:
        yield broker


@pytest.fixture
def redis_server():
    with RedisServer() as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    return redis_server.url


@pytest.fixture(scope="session")
def redis_cluster():
    with RedisCluster() as cluster:
        yield cluster


@pytest.fixture
def alertmanager():
    with Alertmanager() as server:
        yield server


@pytest.fixture(scope="session")
def chromium():
    return chromium_path()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Turn a missing program into a skip. In CI it stays a failure."""
    report = yield
    if call.excinfo and call.excinfo.errisinstance(Missing) and os.environ.get("CI") != "true":
        _, line, _ = item.location
        report.outcome = "skipped"
        report.longrepr = (str(item.path), line + 1, str(call.excinfo.value))
        report.user_properties.append(("missing", str(call.excinfo.value)))
    return report


def pytest_runtest_logreport(report):
    """Count from the reports, which reach the first process from all the others."""
    if cause := dict(report.user_properties).get("missing"):
        _left_out[cause][report.location[0]] += 1


def pytest_terminal_summary(terminalreporter):
    if _left_out:
        terminalreporter.section("tests left out", yellow=True)
    for cause, files in _left_out.items():
        terminalreporter.line(cause, bold=True)
        for path, count in files.items():
            terminalreporter.line(f"  {count:4} in {path}")


def _is_among(item, prefixes):
    return item.nodeid.removeprefix("tests/").startswith(prefixes)


def pytest_collection_modifyitems(items):
    """Let the first file compile the engine while others need none. End with short files."""
    order = (_SLOW_FIRST[:1], _NEED_NO_ENGINE, *((each,) for each in _SLOW_FIRST[1:]), ("",))
    items.sort(key=lambda item: next(at for at, x in enumerate(order) if _is_among(item, x)))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    """Compile outside any test's time limit, so that none that waits for a service waits for it."""
    if not _is_among(item, _NEED_NO_ENGINE):
        _warm_up(item.session)
    return (yield)


@cache
def _warm_up(session):
    from streamer.core.warm_up import warm_up

    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # one process compiles, and the others then load
        warm_up(every_kind=len({item.path for item in session.items}) > _FEW_FILES)
