"""A live quality monitor for data labelling."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamer.core.api.events import (
    DeleteProject,
    Erase,
    Gold,
    Guideline,
    Item,
    Label,
    Override,
    Prior,
    Refresh,
    Reject,
    Retract,
    Ruling,
    SetPolicy,
    UpdatePolicy,
)
from streamer.core.api.fields import BadEvent
from streamer.core.api.outputs import Alert, Consensus, WorkerRecord
from streamer.core.api.policy import Policy, parse_policy
from streamer.routing.task import Task

if TYPE_CHECKING:
    from streamer.client import ApiError, Client
    from streamer.offline.aggregation import Aggregation, Aggregator, aggregate
    from streamer.routing.local import Project

__all__ = [
    "Aggregation",
    "Aggregator",
    "Alert",
    "ApiError",
    "BadEvent",
    "Client",
    "Consensus",
    "DeleteProject",
    "Erase",
    "Gold",
    "Guideline",
    "Item",
    "Label",
    "Override",
    "Policy",
    "Prior",
    "Project",
    "Refresh",
    "Reject",
    "Retract",
    "Ruling",
    "SetPolicy",
    "Task",
    "UpdatePolicy",
    "WorkerRecord",
    "aggregate",
    "parse_policy",
]


def __getattr__(name: str) -> Any:
    # The engine imports numba, which takes a second; `streamer --help` should not wait for it.
    if name == "Project":
        return import_module("streamer.routing.local").Project
    if name in ("Aggregation", "Aggregator", "aggregate"):
        return getattr(import_module("streamer.offline.aggregation"), name)
    if name in ("ApiError", "Client"):
        return getattr(import_module("streamer.client"), name)
    raise AttributeError(f"module 'streamer' has no attribute {name!r}")
