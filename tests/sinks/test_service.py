"""From a label to a receiver, through `streamer run`."""

import httpx
from standardwebhooks import Webhook

from tests.servers import wait_until
from tests.sinks.support import SECRET
from tests.web.support import Api, crowd, streamer_run


def test_a_ban_and_its_end_reach_every_feed_though_one_is_down_until_after_a_restart(
    tmp_path, alertmanager, receiver
):
    def firing():
        return [(one["labels"]["kind"], one["labels"]["worker"]) for one in alertmanager.alerts()]

    flags = "--alertmanager", alertmanager.url, "--webhook", receiver.url
    env = {"STREAMER_WEBHOOK_SECRET": SECRET}
    receiver.stop()
    with httpx.Client(timeout=60, trust_env=False) as http:
        with streamer_run(tmp_path, *flags, env=env) as url:
            api = Api(url, "pets", http)
            api.send(crowd())
            wait_until(lambda: ("spam", "spammer") in firing(), "the alert")
            api.decide("spammer", "trust").raise_for_status()
            wait_until(lambda: ("spam", "spammer") not in firing(), "the alert to resolve")
            history = api.all_rows("alerts")
        assert "hush" not in (tmp_path / "run.log").read_text()
        receiver.start()
        with streamer_run(tmp_path, *flags, env=env):
            wait_until(lambda: len(receiver.requests) >= len(history), "the held alerts")
    events = [Webhook(SECRET).verify(sent.body, sent.headers) for sent in receiver.requests]
    assert [event["data"] for event in events][: len(history)] == history
    assert {"firing", "resolved"} == {alert["state"] for alert in history}
