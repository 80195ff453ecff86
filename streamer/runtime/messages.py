"""Outputs as the keys and values that leave the service."""

from collections.abc import Collection, Iterable, Mapping

from msgspec.json import Encoder

from streamer.core.outputs import (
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
    """Return each destination's share of the outputs, cut into parcels."""
    if all(set(topics) <= {Topic.ALERTS} for topics in destinations.values()):
        outputs = [output for output in outputs if type(output) is Alert]
    messages = [message for message in map(_message_of, outputs) if message]
    parcels = {}
    for name, topics in destinations.items():
        # A feed delivers, and may be refused, one alert at a time.
        size = 1 if set(topics) == {Topic.ALERTS} else _PARCEL_MESSAGES
        if own := [message for message in messages if message.topic in topics]:
            parcels[name] = [own[start : start + size] for start in range(0, len(own), size)]
    return parcels


def _message_of(output: Output | Rejected) -> Message | None:
    if isinstance(output, Consensus | ItemRemoved):
        value = _json(output) if type(output) is Consensus else None
        return Message(Topic.CONSENSUS, _json((output.project, output.item, output.view)), value)
    if isinstance(output, WorkerRecord | WorkerErased):
        value = _json(output) if type(output) is WorkerRecord else None
        return Message(Topic.WORKERS, _json((output.project, output.worker)), value)
    if isinstance(output, Alert):
        return Message(Topic.ALERTS, output.project.encode(), _json(output))
    if isinstance(output, Rejected):
        return Message(Topic.REJECTED, None, _json(output))
    return None
