"""Spend people's labels at random within each system, and on the systems by weight.

A system's score is unbiased only if people rate a random sample of its outputs. So those wait in
one lane, where each system has an interval of length 1 on the axis of priorities, and its items lie
in that at random. Reading on from the interval's start gives them in a shuffled order.
"""

from collections.abc import Mapping
from hashlib import blake2b
from random import Random

from streamer.routing.queues import Entry, Lane

_STEPS = 2**20  # within an interval; with 32 bits for its start, a float holds the sum exactly


def start_of(system: str) -> Entry:
    """Return the position that comes just before all of a system's items."""
    return Entry("\0", Lane.SAMPLE, float(_hash(system)), 0)


def sample_entry(item: str, system: str) -> Entry:
    """Return an item's entry in the sample, which depends only on the two names."""
    offset = (1 + _hash(item) % (_STEPS - 1)) / _STEPS
    return Entry(item, Lane.SAMPLE, _hash(system) - offset, 0)


def draw_systems(weights: Mapping[str, float], random: Random) -> list[str]:
    """Return the systems as drawn by weight without replacement (Efraimidis and Spirakis, 2006)."""
    keys = {system: random.expovariate(weights[system]) for system in sorted(weights)}
    return sorted(keys, key=keys.__getitem__)


def _hash(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(), digest_size=4).digest())
