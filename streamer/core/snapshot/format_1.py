"""The frozen reader of format 1. It gives the facts as format 2 has them, and drops the rest.

It must import nothing from the engine, and must not change: users' stores depend on it.
"""

from collections.abc import Mapping
from math import nan
from typing import Any

import numpy as np
from msgspec import msgpack
from numpy.typing import NDArray

_GONE, _EXCUSED = 1, 64  # among a vote's flags
_VOTES = {"cell": "<i4", "worker": "<i4", "code": "<i2", "number": "<f8", "flags": "u1"}
_VOTES |= {"time": "<f8", "seconds": "<f4", "topic": "<i4"}
_DECIDED = slice(16, 23)  # of a worker's fields
_DECIDED_NAMES = ("banned", "by_person", "banned_at", "held", "trusted", "reason", "history")
_REGISTER = ("gold", "topics", "retracted", "removed", "overtaken", "skipped")
_REMOVED = "The project's team has taken you off this project. Contact them to appeal."


def to_format_2(pages: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the `ledger/` pages for a snapshot in format 1."""
    head, register = msgpack.decode(pages["head"]), msgpack.decode(pages["register"])
    vote_pages, cell_pages = _series(pages, "votes"), _series(pages, "cells")
    votes = {name: _column(vote_pages, name, kind) for name, kind in _VOTES.items()}
    cell_views, gone = _column(cell_pages, "view", "<i2"), votes["flags"] & _GONE > 0
    books = [view[1] for view in head["views"]]
    answers = (cell_views[votes["cell"]], votes["code"], votes["number"], gone)
    sayings: dict[str, int] = {}
    said = [
        0 if is_gone else sayings.setdefault(_spell(books[view], code, number), len(sayings))
        for view, code, number, is_gone in zip(*(each.tolist() for each in answers), strict=True)
    ]
    columns = {name: votes[name] for name in ("cell", "worker", "time", "seconds", "topic")}
    columns |= {
        "said": np.array(said, "<i4"),
        "gone": gone,
        "excused": votes["flags"] & _EXCUSED > 0,
    }
    workers = [_worker(fields) for page in _series(pages, "workers") for fields in page]
    tally, clock = head["tally"], nan if head["tally"]["clock"] is None else head["tally"]["clock"]
    counts = {"events": tally["events"], "skips": tally["skips"], "votes": len(said)}
    found = {
        "head": {
            "name": head["name"],
            "policy": head["policy"],
            "tally": counts | {"clock": clock, "last_time": clock},
            "views": [view[0] for view in head["views"]],
            "alerts": head["alerts"],
        },
        "register": {name: register[name] for name in _REGISTER}
        | {"recent_bans": tally["recent_bans"]},
        "votes/0": {name: column.tobytes() for name, column in columns.items()},
        "cells/0": {"view": cell_views.astype("<i4").tobytes()},
        "voters/0": {"banned": bytes(worker["banned"] for worker in workers)},
        "ids/0": [each for page in vote_pages for each in page["ids"]],
        "items/0": [each for page in cell_pages for each in page["items"]],
        "sayings/0": [(text, None) for text in sayings],
        "workers/0": workers,
    }
    return {f"ledger/{name}": msgpack.encode(page) for name, page in found.items()}


def _series(pages: Mapping[str, bytes], name: str) -> list[Any]:
    count = sum(key.startswith(f"{name}/") for key in pages)
    return [msgpack.decode(pages[f"{name}/{number}"]) for number in range(count)]


def _column(pages: list[Any], name: str, kind: str) -> NDArray[Any]:
    return np.frombuffer(b"".join(page[name] for page in pages), kind)


def _spell(book: dict[str, Any], code: int, number: float) -> str:
    return (
        repr(number).removesuffix(".0") if book["scale"] == "numeric" else str(book["names"][code])
    )


def _worker(fields: list[Any]) -> dict[str, Any]:
    worker = dict(zip(_DECIDED_NAMES, fields[_DECIDED], strict=True))
    message = _REMOVED if worker["by_person"] else worker["reason"] * worker["banned"]
    return worker | {
        "index": fields[0],
        "name": fields[1],
        "message": message,
        "decisions": len(worker["history"]),
    }
