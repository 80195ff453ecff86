"""A refactoring changes no output. A change of results must raise MODEL and renew the record."""

import builtins
import sys
from itertools import zip_longest
from typing import get_args

import pytest

from streamer.core.api.events import Event
from streamer.core.api.policy import Scale
from tests.core.histories import history
from tests.core.recorded import STREAMS, outcome, recorded


def sum_of_integers(values, start=0, sum=sum):
    """Python 3.12 changed how `sum` adds floats, so the engine must use `fsum` for them."""
    total, caller = sum(values, start), sys._getframe(1).f_globals["__name__"]
    assert type(total) is not float or not caller.startswith("streamer")
    return total


@pytest.mark.parametrize("name", STREAMS)
def test_outputs_are_as_recorded(name, monkeypatch):
    monkeypatch.setattr(builtins, "sum", sum_of_integers)
    for place, (now, then) in enumerate(zip_longest(outcome(name), recorded()[name], fillvalue={})):
        # The last digits differ between processors.
        assert now == pytest.approx(then, abs=0.005), f"output {place} was {then} and is {now}"


def test_the_streams_use_every_type_of_event_and_every_scale():
    assert {type(e) for each in STREAMS.values() for e in history(*each)} >= set(get_args(Event))
    assert {each[1] for each in STREAMS.values()} == set(get_args(Scale))
