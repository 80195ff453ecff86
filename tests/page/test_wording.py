from typing import get_args, get_type_hints

import pytest

from streamer.core.api.outputs import AlertKind, Decision, Hold, ViewRecord
from streamer.core.api.policy import Scale
from streamer.core.api.review import Doubt
from streamer.web import wording
from streamer.web.kinds import kind_of
from streamer.web.render import templates
from streamer.web.wording import between, confidence, diagnostics, name, number


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (12.84, 21.36, "12.8 to 21.4"),
        (100.0121, 100.0189, "100.0121 to 100.0189"),
        (1984.2, 2011.9, "1,984 to 2,012"),
        (-0.001, 5, "0.0 to 5.0"),
    ],
)
def test_an_interval_keeps_its_ends_apart(low, high, text):
    assert between(low, high) == text


def test_every_code_has_its_words_and_every_scale_its_template():
    assert set(wording.KINDS) == set(AlertKind) and set(wording.DOUBTS) == set(Doubt)
    assert set(wording.HOLDS) == set(get_args(Hold))
    assert set(wording.ACTIONS) == set(get_args(get_type_hints(Decision)["action"]))
    assert {kind_of(scale).template for scale in get_args(Scale)} <= {*templates.list_templates()}


def test_a_confidence_never_rounds_up_to_its_target():
    assert [confidence(share) for share in (0.8999, 0.9, 0.57, 0.999)] == [
        "89%",
        "90%",
        "57%",
        ">99%",
    ]


def test_no_number_is_in_scientific_notation():
    spelled = [number(value) for value in (12345.6, 0.0000123, 1.5, 99.96, 0.0, -0.25)]
    assert spelled == ["12,346", "0.0000123", "1.5", "100", "0", "-0.25"]


def test_an_offset_never_stands_under_no_bias():
    skill = {"labels": 9, "accuracy": 0.5, "accuracy_low": 0.2, "accuracy_high": 0.8}
    view = ViewRecord(**skill, offset=1234.5, offset_low=1100.0, offset_high=1400.0)
    rows = {title: value for title, value, _ in diagnostics(view)}
    assert rows["Offset"] == "+1,234 (1,100 to 1,400)"
    assert "none" not in rows["Bias"]


def test_names_that_differ_in_spaces_differ_once_a_browser_has_merged_them():
    names = ["a b", "a  b", " a b", "a b ", "a\xa0b"]
    assert len({" ".join(name(each).split()) for each in names}) == len(names)
