"""Compile hot functions with numba on their first call, and keep the machine code between runs.

numba's own cache misses a change in what a function calls or reads from another module, trusts
damaged files, and writes beside the source, which a container forbids. Here each build is one
checksummed file, named by a digest of all that went into it, in STREAMER_CACHE or else in the
user's cache folder. That takes numba's private interface, so pyproject.toml pins its version.
"""

import enum
import hashlib
import itertools
import logging
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import bytecode, caching, compiler, runtime, serialize, types

Function = TypeVar("Function", bound=Callable[..., Any])

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_VERSIONED = {"numba", "numpy", *sys.stdlib_module_names}  # their versions stand for their code

# numba numbers its symbols from 1, so builds of two processes could clash when loaded together.
bytecode.FunctionIdentity._unique_ids = itertools.count(uuid.uuid4().int >> 80)


def compiled(function: Function) -> Function:
    """Return the function as machine code, which is built on its first call."""
    return _build(function)


def compiled_in_place(function: Function) -> Function:
    """Like `compiled`, for a function that makes no array. It then need not count references.

    Compiled callers take in its code, since passing many tables to a call costs more than its work.
    """
    return _build(function, _nrt=False, forceinline=True)


def unchecked(function: Function) -> Function:
    """Return a faster way to call a compiled function whose arguments never change their types."""
    entries: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        if entries:
            return entries[0](*arguments)
        found = function(*arguments)
        entries.extend(built.entry_point for built in getattr(function, "overloads", {}).values())
        return found

    call._numba_type_ = numba.typeof(function)  # type: ignore[attr-defined]  # for compiled callers
    return cast("Function", call)


def cache_folder() -> Path:
    """Return where compiled code is kept."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("STREAMER_CACHE") or Path(home, "streamer"), "compiled")


def read_cached(name: str) -> bytes | None:
    """Return what `write_cached` kept under this name, or None if it is missing or damaged."""
    try:
        stored = (cache_folder() / name).read_bytes()
    except OSError:
        return None
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return content if checksum == _checksum(name, content) else None


def write_cached(name: str, content: bytes) -> None:
    """Keep the content, if the cache is writable. Other processes see all of it or none."""
    draft = cache_folder() / f"{uuid.uuid4().hex}.tmp"
    with suppress(OSError):
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(_checksum(name, content) + content)
            draft.replace(draft.with_name(name))
        finally:
            draft.unlink(missing_ok=True)


def _checksum(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


def _build(function: Function, **options: bool) -> Function:
    options |= {"nogil": True, "no_cfunc_wrapper": True}
    dispatcher = numba.njit(error_model="numpy", **options)(function)
    if not numba.config.DISABLE_JIT:
        # One build serves callers with any width of number.
        template = dispatcher.get_call_template
        dispatcher.get_call_template = lambda args, kws: template(tuple(map(_widened, args)), kws)
        dispatcher._cache = _Cache(dispatcher)
    return cast("Function", dispatcher)


def _widened(kind: Any) -> Any:
    if isinstance(kind, types.Integer) and kind != types.uint64:
        return types.int64
    return types.float64 if isinstance(kind, types.Float) else types.unliteral(kind)


class _Cache(caching.NullCache):  # type: ignore[misc]
    """The builds of one function: a file for each signature."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        stored = read_cached(self._name(signature))
        if stored is None:
            _announce_compiling()
            return None
        # Loading needs the runtime alone. `context.refresh()` would import all of the compiler.
        runtime.rtsys.initialize(context)
        if b"_numba_hashsecret" in stored:  # but for the symbols with which text is hashed
            context.refresh()
        return compiler.CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, build: Any) -> None:
        if not build.library.has_dynamic_globals:  # addresses, which hold for this process only
            write_cached(self._name(signature), serialize.dumps(build._reduce()))

    def _name(self, signature: Any) -> str:
        machine = self._dispatcher.targetctx.codegen().magic_tuple()
        tools = sys.implementation.cache_tag, numba.__version__, np.__version__
        inputs = machine, tools, numba.config.BOUNDSCHECK, self._dispatcher, tuple(signature)
        digest = hashlib.sha256("\n".join(_describe(inputs, set())).encode())
        return f"{self._dispatcher.__name__}-{digest.hexdigest()[:24]}"


@cache
def _announce_compiling() -> None:
    logging.getLogger("streamer").warning(
        "Compiling the engine for this machine. It takes about 30 seconds, and only the first time."
    )


def _describe(value: Any, seen: set[FunctionType]) -> Iterator[str]:
    """Yield all that machine code can take from a value, in words that every process agrees on."""
    parts: Any = ()
    if isinstance(value, FunctionType):
        yield f"{value.__module__}.{value.__qualname__}"
        if value not in seen:
            seen.add(value)
            cells = tuple(cell.cell_contents for cell in value.__closure__ or ())
            read = _globals_read(value.__globals__, sorted(_names(value.__code__)), set())
            parts = value.__code__, value.__defaults__, cells, *read
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names} {value.co_varnames}"
        parts = value.co_consts
    elif numba.extending.is_jitted(value):
        yield repr(sorted(value.targetoptions.items()))
        parts = (value.py_func,)
    elif isinstance(value, types.Type):
        yield str(value)  # which leaves out the fields of a named tuple
        parts = (getattr(value, name, None) for name in ("instance_class", "types", "dispatcher"))
    elif isinstance(value, type):
        yield f"{value.__module__}.{value.__qualname__} {getattr(value, '_fields', '')}"
        is_enum = issubclass(value, enum.Enum)
        parts = value if is_enum else getattr(value, "_field_defaults", {}).items()
        parts = *parts, *getattr(value, "compiled_steps", {}).values()  # see kinds/live.py
    elif isinstance(value, tuple | frozenset):
        yield str(len(value))
        parts = type(value), *(value if isinstance(value, tuple) else sorted(value))
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype!r} {value.shape} {value.tolist()}"
    elif isinstance(value, int | float | str | bytes | enum.Enum | np.generic | np.dtype):
        yield repr(value)
    else:
        yield getattr(value, "__name__", type(value).__name__)
    for part in parts:
        yield from _describe(part, seen)


def _names(code: CodeType) -> set[str]:
    """Return the global and attribute names in a function, and in the functions inside it."""
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _globals_read(scope: dict[str, Any], names: list[str], seen: set[str]) -> Iterator[Any]:
    """Yield what the names mean in a module, and in the modules that it reaches by those names."""
    seen.add(scope["__name__"])
    for name in names:
        if name in scope:
            yield name, (value := scope[name])
            is_new_module = isinstance(value, ModuleType) and value.__name__ not in seen
            if is_new_module and value.__name__.partition(".")[0] not in _VERSIONED:
                yield from _globals_read(vars(value), names, seen)
