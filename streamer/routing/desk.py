"""Moved to `queues`."""

from streamer.routing.queues import TaskQueues as Desk
from streamer.routing.queues import TaskWrite

__all__ = ["Desk", "TaskWrite"]
