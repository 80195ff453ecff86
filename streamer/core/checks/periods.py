"""Select votes by period and team."""

from math import inf

import numpy as np

from streamer.arrays import Ints
from streamer.core.api.fields import BadEvent
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats, ints


def select(
    ledger: Ledger,
    rows: Ints,
    since: float | None = None,
    until: float | None = None,
    team: str | None = None,
) -> Ints:
    """Return the rows from `since` up to but not including `until`, by the workers now in a team.

    A vote without a time is in no period. The team "" is those who have none.
    """
    if team is not None:
        members = [worker.index for worker in ledger.workers if (worker.team or "") == team]
        rows = rows[np.isin(ints(ledger.votes.worker, rows), members)]
    if since is None and until is None:
        return rows
    start, end = -inf if since is None else since, inf if until is None else until
    if not start < end:
        raise BadEvent("since must come before until")
    times = floats(ledger.votes.time, rows)
    within: Ints = rows[(times >= start) & (times < end)]
    return within


def count_untimed(ledger: Ledger, rows: Ints) -> int:
    """Return how many of the rows have no time."""
    return int(np.isnan(floats(ledger.votes.time, rows)).sum())


def all_votes(ledger: Ledger) -> Ints:
    """Return every row that holds a vote."""
    return ledger.present(np.arange(ledger.tally.votes))
