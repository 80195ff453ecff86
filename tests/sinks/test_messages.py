"""What a webhook and Slack receive."""

import json
import re

import msgspec
import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from streamer.core.api.outputs import AlertKind
from streamer.sinks.settings import load_feeds
from streamer.sinks.slack import GAP_S, MAX_TEXT_CHARS
from tests.sinks.support import SECRET, alert, ending, message


def send(feeds, *alerts):
    [feed] = feeds
    return feed.deliver([message(one) for one in alerts])


def test_a_webhook_is_a_signed_cloud_event(receiver):
    firing = alert(7, project="cats & dogs/2", time=86_400.5, evidence={"agreed": 12})
    send(load_feeds(webhook=receiver.url, webhook_secret=SECRET), firing, ending(firing))
    first, second = receiver.requests
    assert first.headers["content-type"].startswith("application/cloudevents+json")
    assert Webhook(SECRET).verify(first.body, first.headers) == {
        "specversion": "1.0",
        "id": "a7",
        "source": "/streamer/projects/cats%20%26%20dogs%2F2",
        "type": "streamer.alert.spam.firing",
        "time": "1970-01-02T00:00:00.500000Z",
        "datacontenttype": "application/json",
        "data": msgspec.to_builtins(firing),
    }
    assert json.loads(second.body)["type"] == "streamer.alert.spam.resolved"
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(first.body.replace(b"w7", b"w8"), first.headers)


def test_a_name_cannot_break_a_header(receiver):
    odd = alert(1, id="猫.1\r\nx-admin: yes")
    send(load_feeds(webhook=receiver.url, webhook_secret=SECRET), odd)
    [request] = receiver.requests
    assert "x-admin" not in request.headers and "." not in request.headers["webhook-id"]
    assert Webhook(SECRET).verify(request.body, request.headers)["id"] == odd.id


def test_a_feed_takes_only_its_projects_and_kinds(receiver, tmp_path):
    file = tmp_path / "feeds.toml"
    file.write_text(
        f'[bans]\ntype = "webhook"\nurl = "{receiver.url}"\nsecret = "{SECRET}"\n'
        'token = "t0ken"\nprojects = ["pets"]\nkinds = ["spam", "gold_failed"]'
    )
    alerts = alert(1), alert(2, project="cars"), alert(3, kind=AlertKind.BIAS), ending(alert(1))
    assert send(load_feeds(file), *alerts).sent == 2
    assert receiver.ids() == ["a1", "a1-end"]
    assert receiver.requests[0].headers["authorization"] == "Bearer t0ken"


def test_a_name_stays_text_in_slack(receiver):
    send(load_feeds(slack=receiver.url), alert(1, project="<!here>", reason="<@U1> & *x*\nAlert:"))
    [sent] = receiver.accepted()
    text = r"Alert: spam in &lt;!here&gt;, worker w1. &lt;@U1&gt; &amp; *x*\nAlert:"
    assert (sent["text"], sent["mrkdwn"]) == (text, False)
    assert sent["blocks"][0]["text"] == {"type": "plain_text", "text": text, "emoji": False}


def test_a_long_slack_text_is_cut_between_entities(receiver):
    alerts = [alert(n, reason="x" * n + "&" * 5_000) for n in range(5)]
    send(load_feeds(slack=receiver.url), *alerts)
    texts = [block["text"]["text"] for block in receiver.accepted()[0]["blocks"]]
    assert len(texts) == 5
    for text in texts:
        assert len(text) <= MAX_TEXT_CHARS
        assert re.fullmatch(r"Alert: spam in pets, worker w\d\. x*(&amp;)+…", text)


def test_slack_gets_one_message_a_second(receiver):
    feeds = load_feeds(slack=receiver.url)
    send(feeds, alert(1))
    send(feeds, ending(alert(1)))
    assert receiver.requests[1].at - receiver.requests[0].at >= GAP_S
    assert receiver.accepted()[1]["text"].startswith("Resolved: spam in pets, worker w1.")
