"""A refactoring changes no output. A change of results must raise MODEL and renew the record."""

import json
from typing import get_args

import pytest

from streamer.core.api.events import Event
from streamer.core.api.policy import Scale
from tests.core.histories import history
from tests.core.recorded import RECORD, STREAMS, outcome


@pytest.mark.parametrize("name", STREAMS)
def test_outputs_are_as_recorded(name):
    assert outcome(name) == json.loads(RECORD.read_text())[name]


def test_the_streams_use_every_type_of_event_and_every_scale():
    assert {type(e) for each in STREAMS.values() for e in history(*each)} >= set(get_args(Event))
    assert {each[1] for each in STREAMS.values()} == set(get_args(Scale))
