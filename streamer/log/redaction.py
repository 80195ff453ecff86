"""What is left of a logged event once some workers are erased."""

from collections.abc import Collection
from typing import Any

import msgspec

from streamer.core.api.fields import without_names
from streamer.log.base import REDACTED

_FREE_TEXT = ("by", "reason", "message", "note", "source")


def without_workers(value: bytes, names: Collection[str]) -> bytes:
    """Return REDACTED for one of these workers' own events, and any other without their names."""
    event: dict[str, Any] = msgspec.json.decode(value)
    if event.get("worker") in names:
        return REDACTED
    for field in event.keys() & _FREE_TEXT:
        event[field] = without_names(event[field], names)
    if policy := event.get("policy") or event.get("changes"):
        _remove_from_policy(policy, names)
    return msgspec.json.encode(event)


def _remove_from_policy(policy: dict[str, Any], names: Collection[str]) -> None:
    described = policy.get("workers") or {}
    merged = (policy.get("merge") or {}).get("workers") or {}
    for name in names:
        described.pop(name, None)
    for spelling, final in list(merged.items()):
        if spelling in names or final in names:
            del merged[spelling]
