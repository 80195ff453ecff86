import pytest

from streamer.core.api.fields import BadEvent
from streamer.core.api.shapes import Box, Span, parse_objects, spell_objects


@pytest.mark.parametrize(
    ("scale", "text", "objects"),
    [
        ("tags", "sofa|cat", ["cat", "sofa"]),
        ("tags", ' ["sofa", "cat", "cat", 7.0]', ["7", "cat", "sofa"]),
        ("tags", "[]", []),
        ("tags", "[MASK]|cat", ["[MASK]", "cat"]),
        ("spans", '[{"start": 4, "end": 6.0, "text": "it"}]', [Span(4, 6)]),
        ("spans", '[{"start": 4, "end": 6, "labels": ["PER"]}]', [Span(4, 6, "PER")]),
        ("boxes", '[{"x": -1, "y": 2.5, "width": 3, "height": 4}]', [Box(-1, 2.5, 3, 4)]),
    ],
)
def test_a_label_is_read_and_survives_its_spelling(scale, text, objects):
    assert parse_objects(scale, text) == objects
    assert parse_objects(scale, spell_objects(objects)) == objects


def test_equal_sets_have_one_spelling():
    boxes = [Box(5.0, 0.0, 1.5, 2.0, "cat"), Box(1, 2, 3, 4)]
    assert spell_objects(boxes) == (
        '[{"x":1,"y":2,"width":3,"height":4},{"x":5,"y":0,"width":1.5,"height":2,"label":"cat"}]'
    )


@pytest.mark.parametrize(
    ("scale", "text", "cause"),
    [
        ("spans", '[{"start": 0, "end": 1}, {"start": 5, "end": 2}]', "number 2 .* after start"),
        ("spans", '[{"start": 0.5, "end": 2}]', "whole"),
        ("spans", '[{"start": true, "end": 2}]', "start must be a number"),
        ("spans", "PER", "not a JSON list"),
        ("boxes", '[{"x": 0, "y": 0, "width": -3, "height": 4}]', "above zero"),
        ("boxes", '[{"x": NaN, "y": 0, "width": 3, "height": 4}]', "finite"),
        ("boxes", '[{"x": 0, "y": 0, "width": 3}]', "height is missing"),
        ("boxes", '[{"x": 0, "y": 0, "width": 3, "height": 4, "rotation": 9}]', "rotated"),
        ("boxes", "[0, 0, 50, 50]", "not an object"),
        ("tags", '[{"start": 0, "end": 1}]', "must be text"),
        ("tags", "['cat']", "not a JSON list"),
        pytest.param("tags", "[" * 100_000, "not a JSON list", id="deep"),
    ],
)
def test_a_bad_label_is_refused_with_its_cause(scale, text, cause):
    with pytest.raises(BadEvent, match=cause):
        parse_objects(scale, text)
