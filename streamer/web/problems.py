"""What went wrong: events that were rejected, posts that were refused, and projects on hold."""

import re
import time
from collections import Counter
from contextlib import suppress

from streamer.core.api.limits import MAX_NAME_CHARS
from streamer.store.base import KEPT_REJECTED, POSTS, Rejected, Store, StoreError
from streamer.web.lookup import summary_of
from streamer.web.replies import Cause, Problems

_KEPT_BYTES = 1_000
_PLACE = re.compile(
    r"^(.*? (line|record)|nothing was accepted; row) [\d,]+: | \(and [\d,]+ more\)$"
)
_PARTICULARS = re.compile(r"""(?<!\w)('[^']*'|"[^"]*"|['"].*\.\.\.|\d[\d,.]*\b)""")


def problems_of(store: Store, project: str | None, limit: int = 100) -> Problems:
    """Return the latest problems of one project, or of all. Raise 404 for an unknown project."""
    total = store.rejected_total(project)
    held = [each for each in store.held() if project in (None, each.project)]
    if project is not None and not (total or held):  # its very first post may have been refused
        summary_of(store, project)
    rejected = store.rejected(project, max(limit, KEPT_REJECTED))
    refused = store.refused(project, limit)
    return Problems(rejected[:limit], refused, max(total, len(rejected)), _causes(rejected), held)


def note_refused_post(store: Store, project: str, reason: str, value: bytes | None) -> None:
    """List a post whose sender may never look at the answer."""
    rejected = Rejected(
        reason=reason,
        partition=POSTS,
        offset=0,
        project=project if 0 < len(project) <= MAX_NAME_CHARS else None,
        value=value[:_KEPT_BYTES].decode(errors="replace") if value else None,
        time=time.time(),
    )
    with suppress(StoreError):  # the sender must still hear the real cause
        store.note_refused_post(rejected)


def _causes(rejected: list[Rejected]) -> list[Cause]:
    """Group reasons that differ only in their names and numbers, each under its latest."""
    counts: Counter[str] = Counter()
    latest: dict[str, str] = {}
    for record in rejected:
        reason = _PLACE.sub("", record.reason)
        kind = _PARTICULARS.sub("", reason)
        counts[kind] += 1
        latest.setdefault(kind, reason)
    return [Cause(latest[kind], count) for kind, count in counts.most_common()]
