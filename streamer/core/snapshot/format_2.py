"""The frozen reader of format 2, where a worker's state was several flags.

Format 3 otherwise only adds pages, columns and fields. This must import nothing from the engine,
and must not change: users' stores depend on it.
"""

from collections.abc import Mapping
from typing import Any

from msgspec import msgpack


def to_format_3(pages: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the pages of a snapshot in format 2, as format 3 has them."""
    return {
        name: msgpack.encode([_worker(each) for each in msgpack.decode(page)])
        if name.startswith("ledger/workers/")
        else page
        for name, page in pages.items()
    }


def _worker(old: dict[str, Any]) -> dict[str, Any]:
    if old.get("banned"):
        state = "banned_by_person" if old.get("by_person") else "banned"
    elif old.get("held"):
        state = "held"
    else:
        state = "trusted" if old.get("trusted") else "active"
    grounds = {name: old[name] for name in ("reason", "message", "banned_at") if name in old}
    return old | {"ban": {"state": state, "hold": old.get("held")} | grounds}
