"""A live quality monitor for data labelling."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamer.core.events import (
    DeleteProject,
    Erase,
    Gold,
    Label,
    Override,
    Refresh,
    Retract,
    SetPolicy,
)
from streamer.core.fields import BadEvent
from streamer.core.outputs import Alert, Consensus, WorkerRecord
from streamer.core.policy import Policy, parse_policy

if TYPE_CHECKING:
    from streamer.core.project import Project

__all__ = [
    "Alert",
    "BadEvent",
    "Consensus",
    "DeleteProject",
    "Erase",
    "Gold",
    "Label",
    "Override",
    "Policy",
    "Project",
    "Refresh",
    "Retract",
    "SetPolicy",
    "WorkerRecord",
    "parse_policy",
]


def __getattr__(name: str) -> Any:
    # The engine imports river, which takes a second; `streamer --help` should not wait for it.
    if name == "Project":
        return import_module("streamer.core.project").Project
    raise AttributeError(f"module 'streamer' has no attribute {name!r}")
