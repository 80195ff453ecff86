"""Share items out among experts. A hold is a claim in the store, which sees only digests."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import msgspec

from streamer.core.api.review import Audit, Doubt, ReviewItem
from streamer.core.project import Project
from streamer.store.base import ItemKey, Store
from streamer.web.inspector import Inspector

HOLD_S = 300.0  # how long an item is kept for the expert who took it
_MOST_HELD = 1_000  # by other experts, at the head of the queue


class Taken(NamedTuple):
    """The items that an expert now holds."""

    rows: list[ReviewItem]
    held_by_others: int  # of those that would have come before them


def take_review(
    copies: Inspector,
    project: str,
    by: str,
    count: int = 1,
    *,
    audit: bool = False,
    skip: Collection[ItemKey] = (),
    only: Doubt | None = None,
    anyway: bool = False,
) -> Taken:
    """Hold the first free items of the queue or the audit. With `anyway`, held ones come too."""
    passed, size = set(skip), count + _MOST_HELD + len(skip)
    first = copies.read(
        project, lambda engine: _sample(engine, size) if audit else engine.review(size, only)
    )
    rows: list[ReviewItem] = []
    others = 0
    for row in [row for row in first if (row.item, row.view) not in passed][: count + _MOST_HELD]:
        if hold(copies.store, ("review", project, row.item, row.view), by, HOLD_S) or anyway:
            rows.append(row)
        else:
            others += 1
        if len(rows) == count:
            break
    return Taken(rows, others)


def release(store: Store, project: str, by: str, items: Iterable[ItemKey]) -> None:
    """Let go of those of the items that this expert holds."""
    for item, view in items:
        hold(store, ("review", project, item, view), by, 0)


def audits_of(copies: Inspector, project: str) -> list[Audit]:
    """Return each view's audit. An item that an expert is working on is not passed over."""

    def is_held(item: str, view: str) -> bool:
        return copies.store.claimed(_digest(("review", project, item, view))) is not None

    return copies.read(project, lambda engine: engine.audit(is_held))


def hold(store: Store, what: object, by: str, ttl_s: float) -> bool:
    """Keep something for one expert, unless another has it."""
    return store.claim(_digest(what), _digest(by), ttl_s) == _digest(by)


def holds(store: Store, what: object, by: str) -> bool:
    """Say whether this expert has something now."""
    return store.claimed(_digest(what)) == _digest(by)


def _sample(engine: Project, size: int) -> list[ReviewItem]:
    """Return the views' samples in turn, the least audited first. Opinions are left out."""
    ruled = Counter({each.view: each.overall.sampled for each in engine.audit()})
    turns = []
    for row in engine.audit_sample(size):
        if not engine.policy.is_subjective(row.view):
            ruled[row.view] += 1
            turns.append((ruled[row.view], row))
    return [row for _, row in sorted(turns, key=lambda turn: turn[0])]


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:32]
