"""The stored form of an object that holds only plain values."""

from copy import copy
from typing import Any, Self

from msgspec import Struct, structs

State = list[Any]


class Plain(Struct, gc=False):
    """Mutable numbers, stored in field order. A new field goes last and has a default."""

    def state(self) -> State:
        """Return values that msgpack can carry and that share nothing with this object."""
        return [copy(value) for value in structs.astuple(self)]

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Return an object that continues exactly as the stored one would have."""
        return cls(*map(copy, state))
