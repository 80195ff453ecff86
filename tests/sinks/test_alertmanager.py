import json
import time
from types import SimpleNamespace

import pytest

from streamer.core.api.outputs import AlertKind
from streamer.sinks import alertmanager as feed
from streamer.sinks.settings import load_feeds
from tests.servers import wait_until
from tests.sinks.support import alert, ending, message


def firing(server):
    return {one["labels"]["alert_id"]: one for one in server.alerts()}


@pytest.mark.parametrize("path", ["", "/", "/api/v2/alerts"])
def test_alertmanager_receives_an_alert_and_resolves_it(shard, alertmanager, path):
    spam = alert(1, worker='"}\n{{ .x }} 猫', evidence={"agreed": 12})
    crowd = alert(2, kind=AlertKind.NO_AGREEMENT, worker=None, view="")
    with shard.relaying(load_feeds(alertmanager=alertmanager.url + path)):
        shard.publish(spam, crowd)
        wait_until(lambda: len(firing(alertmanager)) == 2, "both alerts")
        found = firing(alertmanager)["a1"]
        assert found["labels"] == {
            "alertname": "streamer_spam",
            "alert_id": "a1",
            "kind": "spam",
            "project": "pets",
            "worker": spam.worker,
        }
        assert found["annotations"]["summary"] == spam.reason
        assert json.loads(found["annotations"]["evidence"]) == {"agreed": 12}
        shard.publish(ending(spam))
        wait_until(lambda: list(firing(alertmanager)) == ["a2"], "the first to resolve")


def test_an_ending_that_is_sent_twice_leaves_a_later_alert_firing(alertmanager):
    [sink] = load_feeds(alertmanager=alertmanager.url)
    first, again = alert(1), alert(2, worker="w1")
    for batch in ([first, ending(first), again], [ending(first)]):
        sink.deliver([message(one) for one in batch])
    wait_until(lambda: list(firing(alertmanager)) == ["a2"], "only the later alert")


def test_open_alerts_are_sent_again_also_after_restarts(shard, alertmanager, monkeypatch):
    monkeypatch.setattr(feed, "RESEND_S", 0.2)
    with shard.relaying(load_feeds(alertmanager=alertmanager.url)):
        history = list(enumerate([alert(1), alert(2), ending(alert(2))], 1))
        shard.publish(*(one for _, one in history), alerts=history, open_alerts=["a1"])
        first = wait_until(lambda: firing(alertmanager).get("a1"), "the alert")
        wait_until(lambda: firing(alertmanager)["a1"]["endsAt"] > first["endsAt"], "a later end")
        assert firing(alertmanager)["a1"]["startsAt"] == first["startsAt"]
    alertmanager.restart()
    assert shard.depth("alertmanager") == 0 and not firing(alertmanager)
    with shard.relaying(load_feeds(alertmanager=alertmanager.url)):
        assert list(wait_until(lambda: firing(alertmanager), "the alert again")) == ["a1"]


def test_an_alert_ends_although_alertmanager_s_clock_is_behind(alertmanager, monkeypatch):
    monkeypatch.setattr(feed, "time", SimpleNamespace(time=lambda: time.time() + 300))
    [sink] = load_feeds(alertmanager=alertmanager.url)
    sink.deliver([message(alert(1)), message(alert(2))])
    wait_until(lambda: len(firing(alertmanager)) == 2, "both alerts")
    sink.deliver([message(ending(alert(1)))])
    wait_until(lambda: list(firing(alertmanager)) == ["a2"], "the first to resolve", timeout_s=10)
