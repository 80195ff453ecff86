"""Outputs as the keys and values that leave the service."""

from collections.abc import Collection, Iterable

from msgspec.json import Encoder

from streamer.core.api.outputs import (
    Alert,
    Consensus,
    ItemRemoved,
    Output,
    WorkerErased,
    WorkerRecord,
)
from streamer.store.base import OUTPUT_TOPICS, Message, Rejected, Topic

Destinations = Collection[str]  # the sinks' names

_BATCH_MESSAGES = 2_000
_json = Encoder().encode


def batches_of(
    outputs: Iterable[Output | Rejected], alerts: Iterable[Alert], destinations: Destinations
) -> dict[str, list[list[Message]]]:
    """Return each destination's share of the outputs, cut into batches.

    Of an item's or a worker's outputs only the last is kept, as compaction would do later. Feeds
    get `alerts`, which are those among the outputs that no removal has covered since.
    """
    # A feed delivers, and may be refused, one alert at a time.
    singly = [[message] for message in map(_message_of, alerts) if message]
    batches = dict.fromkeys(destinations, singly)
    if OUTPUT_TOPICS in destinations:
        latest = {_subject(output) or number: output for number, output in enumerate(outputs)}
        messages = [message for message in map(_message_of, latest.values()) if message]
        starts = range(0, len(messages), _BATCH_MESSAGES)
        batches[OUTPUT_TOPICS] = [messages[start : start + _BATCH_MESSAGES] for start in starts]
    return {name: own for name, own in batches.items() if own}


def _subject(output: Output | Rejected) -> tuple[str, ...] | None:
    """Return the key of an output that goes to a compacted topic."""
    if type(output) is Consensus or type(output) is ItemRemoved:
        return output.project, output.item, output.view
    if type(output) is WorkerRecord or type(output) is WorkerErased:
        return output.project, output.worker
    return None


def _message_of(output: Output | Rejected) -> Message | None:
    if subject := _subject(output):
        topic = Topic.CONSENSUS if len(subject) == 3 else Topic.WORKERS
        is_gone = type(output) is ItemRemoved or type(output) is WorkerErased
        return Message(topic, _json(subject), None if is_gone else _json(output))
    if isinstance(output, Alert):
        return Message(Topic.ALERTS, output.project.encode(), _json(output))
    if isinstance(output, Rejected):
        return Message(Topic.REJECTED, None, _json(output))
    return None
