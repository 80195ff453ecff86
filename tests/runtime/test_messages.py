"""What a batch queues for its destinations."""

import json

from streamer.core.api.outputs import Alert, AlertKind, Consensus, ItemRemoved, ItemStatus
from streamer.runtime.messages import batches_of
from streamer.store.base import Topic


def test_a_batch_publishes_every_alert_but_only_an_items_last_consensus():
    def row(item, label):
        return Consensus("pets", item, "", label, 0.9, 3, ItemStatus.OPEN)

    alerts = [Alert(id=n, project="pets", kind=AlertKind.SPAM, event=1, reason="") for n in "ab"]
    gone, back = ItemRemoved("pets", "gone", ""), ItemRemoved("pets", "back", "")
    outputs = [row("gone", "cat"), back, alerts[0], row("back", "cat"), row("back", "dog"), gone]
    batches = batches_of([*outputs, alerts[1]], alerts, ["kafka", "hook"])
    [messages] = batches["kafka"]
    rows = [message for message in messages if message.topic == Topic.CONSENSUS]
    labels = [(json.loads(m.key)[1], m.value and json.loads(m.value)["label"]) for m in rows]
    assert labels == [("gone", None), ("back", "dog")]
    assert [json.loads(message.value)["id"] for [message] in batches["hook"]] == ["a", "b"]
