"""The service as a user meets it."""

import json
import os
import signal
import subprocess

import httpx

from streamer.core.api.events import Label, SetPolicy
from tests.runtime.crowds import crowd, cut, mixed
from tests.runtime.results import Undisturbed
from tests.servers import program, wait_until

_LABEL = b'{"project": "pets", "item": "i", "worker": "intruder", '
BAD = {
    b"item,worker,label": "not valid JSON",
    b"\xff\xfe": "not valid JSON",
    b"[1]": "must be a JSON object",
    None: "null value",
    _LABEL + b'"label": {"a": 1}}': "takes one class",
    _LABEL + b'"label": NaN}': "not valid JSON",
    _LABEL + b'"label": "cat", "seconds": "long"}': "seconds",
    _LABEL + b'"label": "cat", "type": "vote"}': "type must be one of",
    _LABEL + b'"label": "%s"}' % (b"x" * 300_000): "the limit is",
    _LABEL + b'"label": "cat", "x": %s}' % (b"[" * 5_000 + b"]" * 5_000): "levels deep",
    _LABEL + b'"label": "unicorn"}': "unicorn",
}


def test_the_service_ends_as_the_engine_alone_does(either):
    either.send(mixed())
    with either.service():
        either.check()


def test_one_label_from_the_far_future_dates_no_later_alert(either):
    first, second = cut(crowd(), 2)
    far = Label("odd", "w03", "cat", time="2099-01-01T00:00:00Z", project="pets")
    either.send([*first[:50], far, *first[50:], *second])
    either.pipeline().drain()
    times = [alert.time for alert in either.store.alerts("pets")]
    assert len(set(times)) > 1
    assert max(times) <= max(event.time for event in second if type(event) is Label)


def test_bad_events_are_published_with_reason_and_place_and_leave_no_trace(full):
    first, second = cut(crowd(items=100), 2)
    full.send([SetPolicy({"classes": ["cat", "dog", "bird", "fish"]}, project="pets"), *first])
    producer = full.producer()
    landed = [producer.send(full.topic, value, b"pets").get(30) for value in BAD]
    full.send(second)
    with full.service():
        full.check()
    rejected = [json.loads(record.value) for record in full.read_topic("rejected")]
    rejected.sort(key=lambda record: record["offset"])  # what cannot be read waits for no turn
    assert [(r["partition"], r["offset"]) for r in rejected] == [
        (place.partition, place.offset) for place in landed
    ]
    for record, words in zip(rejected, BAD.values(), strict=True):
        assert words in record["reason"]
    assert len(full.store.rejected()) == len(BAD)
    assert full.store.projects() == ["pets"]


def test_redis_cli_and_the_metrics_show_what_the_engine_knows(full, redis_server):
    def cli(command, key, *words):
        key = f"{full.settings.prefix}:{key}"
        line = [program("redis-cli"), "-p", str(redis_server.port), "--json", command, key, *words]
        return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)

    events = crowd()
    full.send(events)
    full.producer().send(full.topic, b"not an event", b"pets").get(30)
    service = full.process().start()
    full.catch_up()
    expected = Undisturbed("pets", events)
    workers, summary = list(expected.engine.workers()), expected.engine.summary()
    assert summary.workers["banned"]

    for worker in workers:
        fields = cli("HGETALL", f"worker:pets:{worker.worker}")
        assert (fields["status"], float(fields["alpha"])) == (worker.status, worker.alpha)
        assert json.loads(fields["views"])[""]["confusion"] == worker.views[""].confusion
        assert cli("SISMEMBER", "banned:pets", worker.worker) == (worker.status == "banned")

    wait_until(lambda: service.answers("ready") and service.partitions() == 4, "the partitions")
    metric, labels = service.metric, sum(type(event) is Label for event in events)
    bans = sum((alert.kind, alert.state) == ("spam", "firing") for alert in expected.raised)
    assert metric("streamer_labels_total") == [labels]
    assert metric("streamer_rejected_total") == [1]
    assert metric("streamer_alerts_total", project="pets", kind="spam") == [bans]
    assert metric("streamer_workers", status="banned") == [summary.workers["banned"]]
    assert metric("streamer_items", status="settled") == [summary.items["settled"]]
    assert metric("streamer_agreement") == [summary.views[""].agreement]
    assert metric("streamer_gold_coverage_ratio") == [summary.gold_labels / labels]
    assert metric("streamer_refit_seconds_count")[0] > 0
    assert metric("streamer_verdict_latency_seconds_count")[0] > 0
    for gauge in ("streamer_lag_events", "streamer_outbox_depth"):
        wait_until(lambda gauge=gauge: metric(gauge) == [0] * 4, f"{gauge} to fall")


def test_lookups_are_answered_while_the_consumer_cannot_run(small):
    small.send(crowd())
    service = small.process().start()
    small.catch_up()
    [banned, *_] = small.store.workers("pets")
    wait_until(lambda: service.answers("ready"), "the ready check to pass")
    service.freeze()
    asked = {"project": "pets", "worker": banned.worker}
    assert not httpx.get(f"{service.url}/v1/check", params=asked, trust_env=False).json()["allowed"]
    service.kill()
    wait_until(lambda: not service.answers("live"), "the API to end with the consumer")


def test_the_api_s_process_is_replaced_when_it_dies(small):
    service = small.process().start()
    os.kill(service.api_pid(), signal.SIGKILL)
    wait_until(lambda: service.answers("ready"), "another to answer")
    assert service.stop() == 0
    assert "starting another" in service.log_text()
