"""The two steps that a kind takes for every label, compiled or in Python.

A model's `live` is either a NamedTuple of arrays whose compiled steps have been registered here, or
any object that has the two steps as methods. The engine's loop is written once against `habit` and
`weigh`, and is compiled for each type of tables when it first meets one.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba.extending import overload

from streamer.arrays import Records
from streamer.core.compiled import compiled_in_place, unchecked

Function = TypeVar("Function", bound=Callable[..., Any])
Found = tuple[float, float, float, float, float, float]  # the fields of a CellVerdict


def step(function: Function) -> Function:
    """Declare a step that compiled code takes by the type of its first argument. See `register`."""

    @overload(function, jit_options={"_nrt": False}, strict=False)  # type: ignore[untyped-decorator]
    def choose(tables: Any, *arguments: Any) -> Any:
        own = tables.instance_class.compiled_steps[function.__name__]
        return lambda tables, *arguments: own(tables, *arguments)

    return function


def register(tables: Any, *steps: Callable[..., Any]) -> None:
    """Give a type of tables its compiled steps. Each has the name of one that is declared."""
    tables.compiled_steps = {each.__name__: each for each in steps}


def for_any_model(function: Function) -> Function:
    """Return a function of a model's `live`: compiled for tables, and else run as it is."""
    builds: dict[type, Callable[..., Any]] = {}

    def call(model: Any, *arguments: Any) -> Any:
        if not isinstance(model, tuple):
            return function(model, *arguments)
        if type(model) not in builds:
            builds[type(model)] = unchecked(compiled_in_place(function))
        return builds[type(model)](model, *arguments)

    return cast("Function", call)


@step
def habit(model: Any, slot: int, code: int, number: float) -> float:
    """Return the log chance of an answer under a worker's habits, and update them. NaN: unknown."""
    return float(model.habit(int(slot), int(code), float(number)))


@step
def weigh(
    model: Any, ballots: Records, count: int, groups: int, voices: int, gold: float, decide: bool
) -> Found:
    """Return the CellVerdict of the first `count` Ballots, which is ignored unless `decide`.

    Also judge each ballot whose `sure` is under NEVER: by `gold` unless that is NaN, and else by
    its peers if they are that sure. There is at least one ballot, and perhaps none that counts.
    """
    found: Any = tuple(map(float, model.weigh(ballots, count, groups, voices, float(gold), decide)))
    return found  # type: ignore[no-any-return]
