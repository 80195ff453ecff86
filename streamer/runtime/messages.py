"""Outputs as the keys and values that leave the service."""

from collections.abc import Collection, Iterable, Mapping

from msgspec.json import Encoder

from streamer.core.api.outputs import (
    Alert,
    Consensus,
    ItemRemoved,
    Output,
    WorkerErased,
    WorkerRecord,
)
from streamer.store.base import Message, Rejected, Topic

Destinations = Mapping[str, Collection[Topic]]

_PARCEL_MESSAGES = 2_000
_json = Encoder().encode


def parcels_of(
    outputs: Iterable[Output | Rejected], destinations: Destinations
) -> dict[str, list[list[Message]]]:
    """Return each destination's share of the outputs, cut into parcels.

    Of an item's or a worker's outputs only the last is kept, as compaction would do later.
    """
    if all(set(topics) <= {Topic.ALERTS} for topics in destinations.values()):
        outputs = [output for output in outputs if type(output) is Alert]
    latest = {_subject(output) or number: output for number, output in enumerate(outputs)}
    messages = [message for message in map(_message_of, latest.values()) if message]
    parcels = {}
    for name, topics in destinations.items():
        # A feed delivers, and may be refused, one alert at a time.
        size = 1 if set(topics) == {Topic.ALERTS} else _PARCEL_MESSAGES
        if own := [message for message in messages if message.topic in topics]:
            parcels[name] = [own[start : start + size] for start in range(0, len(own), size)]
    return parcels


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
