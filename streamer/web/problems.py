"""What went wrong: events that were rejected, posts that were refused, and projects on hold."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

from streamer.core.api.limits import MAX_NAME_CHARS
from streamer.store.base import KEPT_REJECTED, POSTS, HeldProject, Rejected, Store, StoreError
from streamer.web.api.body import BadBatch
from streamer.web.lookup import summary_of
from streamer.web.replies import Cause, Problems
from streamer.web.tokens import Grant

_KEPT_BYTES = 1_000
_MOST_ALIKE = 10  # reasons that differ only in their names and numbers, and are listed apart
_MOST_PER_POST = 50  # records; the rest of its events are counted in one more
_PLACE = re.compile(
    r"^(.*? (line|record)|nothing was accepted; row) [\d,]+: | \(and [\d,]+ more\)$"
)
_PARTICULARS = re.compile(r"""(?<!\w)('[^']*'|"[^"]*"|['"].*\.\.\.|\d[\d,.]*\b)""")


class Trouble(NamedTuple):
    """How much has gone wrong."""

    rejected: int = 0
    refused: int = 0
    held: Sequence[HeldProject] = ()

    @property
    def total(self) -> int:
        """The figure on the Problems tab."""
        return self.rejected + self.refused + len(self.held)


def trouble_of(store: Store, caller: Grant, project: str | None) -> Trouble:
    """Count the problems of one project, or of all the caller's."""
    scope = _scope(caller, project)
    return Trouble(
        sum(map(store.rejected_total, scope)),
        sum(len(store.refused(each, KEPT_REJECTED)) for each in scope),
        [each for each in store.held() if None in scope or each.project in scope],
    )


def problems_of(store: Store, caller: Grant, project: str | None, limit: int = 100) -> Problems:
    """Return the latest problems of one project, or of all the caller's; 404 if it is unknown."""
    scope, trouble = _scope(caller, project), trouble_of(store, caller, project)
    if project is not None and not trouble.total:  # its very first post may have been refused
        summary_of(store, project)
    rejected = [row for each in scope for row in store.rejected(each, max(limit, KEPT_REJECTED))]
    refused = [row for each in scope for row in store.refused(each, limit)]
    if len(scope) > 1:
        rejected.sort(key=attrgetter("time"), reverse=True)
        refused.sort(key=attrgetter("time"), reverse=True)
    total = max(trouble.rejected, sum(record.events for record in rejected))
    return Problems(rejected[:limit], refused[:limit], total, _causes(rejected), [*trouble.held])


def note_refused_post(
    store: Store, caller: Grant, project: str, reason: str, batch: BadBatch | None
) -> None:
    """List a post whose sender may never look at the answer, under the projects of its events."""
    now = time.time()
    records = [
        Rejected(
            reason=why,
            partition=POSTS,
            offset=0,
            project=name if 0 < len(name) <= MAX_NAME_CHARS and caller.covers(name) else None,
            value=value[:_KEPT_BYTES].decode(errors="replace") if value else None,
            time=now,
            events=events,
        )
        for name, why, value, events in (_lost(batch) if batch else [(project, reason, None, 1)])
    ]
    with suppress(StoreError):  # the sender must still hear the real cause
        store.note_refused_post(*records)


def _lost(batch: BadBatch) -> Iterator[tuple[str, str, bytes | None, int]]:
    """Yield a project, a reason, the first such row and a count. Sound rows join the first."""
    first: dict[tuple[str, str], tuple[int, bytes]] = {}
    counts: Counter[tuple[str, str]] = Counter()
    rest = Counter(batch.sound)
    for row, (project, value) in zip(batch.rows, batch.values, strict=True):
        if (project, row.reason) in first or len(first) < _MOST_PER_POST:
            first.setdefault((project, row.reason), (row.row, value))
            counts[project, row.reason] += 1
        else:
            rest[project] += 1
    for (project, reason), (place, value) in first.items():
        events = counts[project, reason] + rest.pop(project, 0)
        yield project, f"nothing was accepted; row {place:,}: {reason}", value, events
    others = rest.most_common()
    why = "nothing was accepted, since the same post had a bad row"
    yield from ((project, why, None, events) for project, events in others[:_MOST_PER_POST])
    if unlisted := sum(events for _, events in others[_MOST_PER_POST:]):
        yield "", why, None, unlisted


def _scope(caller: Grant, project: str | None) -> Sequence[str | None]:
    return [project] if project is not None or caller.projects is None else caller.projects


def _causes(rejected: list[Rejected]) -> list[Cause]:
    """Count each reason. Past the commonest that differ only in a value, the rest are summed."""
    alike: dict[str, Counter[str]] = defaultdict(Counter)
    for record in rejected:
        reason = _PLACE.sub("", record.reason)
        alike[_PARTICULARS.sub("", reason)][reason] += record.events
    causes = []
    for counts in sorted(alike.values(), key=Counter.total, reverse=True):
        ranked = counts.most_common()
        causes += [Cause(*each) for each in ranked[:_MOST_ALIKE]]
        if rest := ranked[_MOST_ALIKE:]:
            reason = f"{len(rest):,} more values, as in: {rest[0][0]}"
            causes.append(Cause(reason, sum(count for _, count in rest)))
    return causes
