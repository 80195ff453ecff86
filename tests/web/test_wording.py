import pytest

from streamer.web.wording import between, confidence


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


def test_a_confidence_never_rounds_up_to_its_target():
    assert [confidence(share) for share in (0.8999, 0.9, 0.57, 0.999)] == [
        "89%",
        "90%",
        "57%",
        ">99%",
    ]
