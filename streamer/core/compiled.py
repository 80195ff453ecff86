"""Compile the functions that run for every label, and keep the result between runs.

numba's own cache looks only at a function's own file, so it misses a change in what the function
calls, and it writes beside the source, which a container forbids. This one is named after all the
compiled files together, and lives in STREAMER_CACHE, or else in the user's cache folder.
"""

import hashlib
import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, types

Function = TypeVar("Function", bound=Callable[..., Any])

_CORE = Path(__file__).parent
_MARKS = (b"@compiled", b"(Table)", b"(Row)")  # of a file that compiled code depends on


def compiled(function: Function) -> Function:
    """Return the function as machine code, which is built on its first call."""
    return _build(function)


def compiled_in_place(function: Function) -> Function:
    """Like `compiled`, for a function that makes no array. It then need not count references."""
    return _build(function, _nrt=False)


def unchecked(function: Function) -> Function:
    """Return a faster way to call a compiled function whose arguments never change their types."""
    entries: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        if entries:
            return entries[0](*arguments)
        found = function(*arguments)
        entries.extend(built.entry_point for built in getattr(function, "overloads", {}).values())
        return found

    return cast("Function", call)


def _build(function: Function, **options: bool) -> Function:
    options |= {"nogil": True, "no_cfunc_wrapper": True}
    dispatcher = numba.njit(error_model="numpy", **options)(function)
    if not numba.config.DISABLE_JIT:
        # One build serves callers with any width of number.
        template = dispatcher.get_call_template
        dispatcher.get_call_template = lambda args, kws: template(tuple(map(_widened, args)), kws)
        with suppress(RuntimeError):  # there is nowhere to write, so each run compiles
            dispatcher._cache = _Cache(function)
    return cast("Function", dispatcher)


def _widened(kind: Any) -> Any:
    if isinstance(kind, types.Integer) and kind != types.uint64:
        return types.int64
    return types.float64 if isinstance(kind, types.Float) else types.unliteral(kind)


@cache
def cache_folder() -> Path:
    """Return where the machine code of this source is kept."""
    digest = hashlib.sha256(numba.__version__.encode())
    for path in sorted(_CORE.rglob("*.py")):
        source = path.read_bytes()
        if any(mark in source for mark in _MARKS):
            digest.update(source)
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("STREAMER_CACHE") or Path(home, "streamer"), digest.hexdigest()[:16])


@cache
def _say_why() -> None:
    logging.getLogger("streamer").warning(
        "Compiling the engine for this machine. It takes about 20 seconds, and only the first time."
    )


class _Locator:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._py_file, self._module = function.__code__.co_filename, function.__module__

    @classmethod
    def from_function(cls, function: Callable[..., Any], _: str) -> "_Locator | None":
        locator = cls(function)
        with suppress(OSError):
            if not os.path.isdir(locator.get_cache_path()):
                locator.ensure_cache_path()
            return locator
        return None

    def ensure_cache_path(self) -> None:
        os.makedirs(self.get_cache_path(), exist_ok=True)
        tempfile.TemporaryFile(dir=self.get_cache_path()).close()

    def get_cache_path(self) -> str:
        return str(cache_folder())

    def get_source_stamp(self) -> str:
        return cache_folder().name

    def get_disambiguator(self) -> str:
        return self._module


class _Files(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Files

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if (found := super().load_overload(sig, target_context)) is None:
            _say_why()
        return found

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a read-only cache still serves what it has
            super().save_overload(sig, data)
