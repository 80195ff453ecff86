import logging
import time
from email.utils import formatdate
from threading import Event

import pytest

from streamer.runtime import delivery
from streamer.runtime.delivery import MAX_RETRY_AFTER_S, pause_s
from streamer.sinks import slack
from streamer.sinks.base import Unavailable
from streamer.sinks.settings import load_feeds
from streamer.store.base import StoreError
from tests.servers import wait_until
from tests.sinks.support import HIDDEN_PATH, SECRET, alert, message

ALERTS = [alert(number) for number in range(5)]
IDS = [one.id for one in ALERTS]


def hook(receiver, **more):
    return load_feeds(webhook=receiver.url, webhook_secret=SECRET, **more)


def drained(shard, destination="webhook"):
    wait_until(lambda: shard.depth(destination) == 0, f"{destination}'s queue to empty")


def test_a_receiver_that_comes_back_gets_every_alert_with_unchanged_ids(shard, receiver):
    with shard.relaying(hook(receiver)):
        shard.publish(ALERTS[0])
        drained(shard)
        receiver.stop()
        shard.publish(*ALERTS[1:3])
        waiting = 'destination="webhook",partition="0"} 2.0'
        wait_until(lambda: waiting in shard.metrics_text(), "the depth to be reported")
    with shard.relaying(hook(receiver)):
        shard.publish(*ALERTS[3:])
        receiver.reply = lambda body: (503 if len(receiver.requests) < 3 else 200, {})
        receiver.start()
        drained(shard)
    assert receiver.ids() == IDS
    tries = receiver.requests[1:4]
    assert [request.status for request in tries] == [503, 503, 200]
    assert len({(request.body, request.headers["webhook-id"]) for request in tries}) == 1


def test_a_hung_receiver_stalls_no_other_feed_and_no_shutdown(shard, receiver, other_receiver):
    released = Event()
    receiver.reply = lambda body: (released.wait(60) and 503, {})
    with shard.relaying(hook(receiver, alertmanager=other_receiver.url)):
        shard.publish(*ALERTS)
        drained(shard, "alertmanager")
        shard.relay.stop(timeout_s=0.1)
        assert not receiver.requests
        released.set()
    assert sum(map(len, other_receiver.accepted())) == shard.depth("webhook") == len(ALERTS)


def test_what_waits_at_shutdown_is_delivered(shard, receiver):
    with shard.relaying(hook(receiver)):
        shard.publish(*ALERTS)
    assert receiver.ids() == IDS


@pytest.mark.parametrize("status", [400, 413, 422])
def test_a_refused_alert_is_kept_and_the_rest_go_on(shard, receiver, status):
    receiver.reply = lambda body: (status if b'"a2"' in body else 200, {})
    with shard.relaying(hook(receiver)):
        shard.publish(*ALERTS)
        drained(shard)
    assert receiver.ids() == ["a0", "a1", "a3", "a4"]
    [refusal] = shard.store.refused()
    assert (refusal.destination, refusal.alert) == ("webhook", ALERTS[2])
    assert refusal.reason.startswith(f"HTTP {status} ")


def test_only_the_guilty_alert_of_a_refused_batch_is_refused(shard, receiver, monkeypatch):
    monkeypatch.setattr(slack, "GAP_S", 0)
    receiver.reply = lambda body: (400 if b"w2" in body else 200, {})
    with shard.relaying(load_feeds(slack=receiver.url)):
        shard.publish(*ALERTS)
        drained(shard, "slack")
    assert [refusal.alert.id for refusal in shard.store.refused()] == ["a2"]
    assert sum(len(sent["blocks"]) for sent in receiver.accepted()) == 4


@pytest.mark.parametrize("status", [301, 401, 403, 404, 410])
def test_a_wrong_address_is_shown_once_and_loses_nothing(shard, receiver, other_receiver, status):
    elsewhere = {"location": other_receiver.url}
    receiver.reply = lambda body: (status if len(receiver.requests) < 3 else 200, elsewhere)
    with shard.relaying(hook(receiver)):
        shard.publish(*ALERTS)
        drained(shard)
    assert receiver.ids() == IDS
    assert not other_receiver.requests
    [refusal] = shard.store.refused()
    assert f"HTTP {status}" in refusal.reason and "held" in refusal.reason


def test_new_alerts_do_not_cut_retry_after_short(shard, receiver):
    receiver.reply = lambda body: (200, {}) if receiver.requests else (429, {"retry-after": "1"})
    with shard.relaying(hook(receiver)):
        shard.publish(ALERTS[0])
        wait_until(lambda: receiver.requests, "the first try")
        shard.publish(*ALERTS[1:])
        drained(shard)
    assert receiver.requests[1].at - receiver.requests[0].at >= 1
    assert receiver.ids() == IDS


@pytest.mark.parametrize(
    ("header", "low", "high"),
    [
        ("120", 120, 120),
        (lambda: formatdate(time.time() + 300, usegmt=True), 240, 300),
        (lambda: time.asctime(time.gmtime(time.time() + 300)), 240, 300),
        ("1e999", MAX_RETRY_AFTER_S, MAX_RETRY_AFTER_S),
        *[(nonsense, 0.01, 0.02) for nonsense in ("soon", "-5", "nan", "", "1 Jan 99999 0:0")],
    ],
)
def test_retry_after_is_read_as_seconds_or_a_date(receiver, header, low, high):
    receiver.reply = lambda body: (503, {"retry-after": header() if callable(header) else header})
    [feed] = hook(receiver)
    with pytest.raises(Unavailable) as raised:
        feed.deliver([message(ALERTS[0])])
    assert low <= pause_s(1, raised.value.retry_after_s) <= high


def test_pauses_grow_up_to_a_limit():
    pauses = [pause_s(failures, 0) for failures in (1, 2, 3, 4)]
    assert pauses == sorted(pauses) and pauses[-1] >= 6 * pauses[0]
    assert pause_s(10**6, 0) <= delivery.MAX_PAUSE_S


def test_a_store_that_cannot_acknowledge_causes_no_flood(shard, receiver, monkeypatch):
    with shard.relaying(hook(receiver)):
        acknowledge, tries = shard.lease.acknowledge, []

        def full_at_first(*args):
            tries.append(args)
            if len(tries) < 4:
                raise StoreError("out of memory")
            acknowledge(*args)

        monkeypatch.setattr(shard.lease, "acknowledge", full_at_first)
        shard.publish(*ALERTS)
        drained(shard)
    assert receiver.ids() == IDS


def test_no_secret_reaches_a_log_a_metric_or_the_store(shard, receiver, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    url = receiver.url.replace("//", "//me:hush-password@") + "?key=hush-key"
    file = tmp_path / "feeds.toml"
    file.write_text(f'[hook]\ntype="webhook"\nurl="{url}"\nsecret="{SECRET}"\ntoken="hush-token"')
    replies = [(302, {"location": HIDDEN_PATH}), (500, {"bad header hush": "x"}), (400, {})]
    receiver.reply = lambda body: replies.pop(0) if replies else (200, {})
    receiver.stop()
    with shard.relaying(load_feeds(file)):
        shard.publish(*ALERTS)
        wait_until(lambda: "ConnectionRefusedError" in caplog.text, "the failure to be logged")
        receiver.start()
        drained(shard, "hook")
    assert receiver.ids() == IDS[1:]
    assert "HTTP 302 Found" in caplog.text
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("store.db*")).decode("latin-1")
    assert "HTTP 400 Bad Request" in stored
    for text in (caplog.text, shard.metrics_text(), stored):
        assert "hush" not in text and SECRET[6:] not in text and "127.0.0.1" not in text
