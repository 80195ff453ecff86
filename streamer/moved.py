"""Modules that have moved since a release. Their old names still import."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "streamer.core.events": "streamer.core.api.events",
    "streamer.core.fields": "streamer.core.api.fields",
    "streamer.core.limits": "streamer.core.api.limits",
    "streamer.core.outputs": "streamer.core.api.outputs",
    "streamer.core.policy": "streamer.core.api.policy",
    "streamer.core.methods": "streamer.methods",
    "streamer.core.timeline": "streamer.methods.temporal",
}


class OldNames(MetaPathFinder, Loader):
    """Gives the module at its new place, so that a class is the same under both names."""

    def find_spec(self, fullname: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if _new_name(fullname) else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_new_name(module.__name__))


def _new_name(name: str) -> str:
    old = next((old for old in MOVED if f"{name}.".startswith(f"{old}.")), None)
    return MOVED[old] + name.removeprefix(old) if old else ""
