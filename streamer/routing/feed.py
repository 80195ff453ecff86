"""Moved to `updates`."""

from streamer.routing.updates import QueueUpdater as Feed

__all__ = ["Feed"]
