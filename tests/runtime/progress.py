"""Wait for the store to catch up with the log."""

import time

from streamer.log.base import Positions
from streamer.store.base import Store


def wait_until_applied(store: Store, positions: Positions, timeout_s: float) -> bool:
    """Return True once the store reflects what an append returned, or False on time-out."""
    deadline = time.monotonic() + timeout_s
    while any(store.position(partition) < end for partition, end in positions.items()):
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.02)
    return True
