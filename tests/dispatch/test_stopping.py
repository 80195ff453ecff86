"""When an item is finished, and when it opens again."""

import numpy as np
import pytest

from streamer.core.api.policy import StoppingPolicy
from streamer.core.dispatch.stopping import (
    DISPUTED,
    EMPTY,
    OPEN,
    SETTLED,
    STATUS_MASK,
    chance_of_change,
    explain,
    needs_of,
    next_stage,
)

USUAL = {
    "stop_confidence": 0.92,
    "min_labels": 2,
    "max_labels": 12,
    "gain": 1.2,
    "correlation": 0.3,
    "pace": 1.2,
    "vote": 1.7,
    "ceiling": 1.0,
    "subjective": False,
    "share_variance": 0.02,
}


def view(**changes):
    fields = USUAL | changes
    kinds = [(name, type(value)) for name, value in USUAL.items()]
    return np.rec.array([tuple(fields.values())], dtype=kinds)[0]


@pytest.mark.parametrize(
    ("before", "counted", "confidence", "changed", "status"),
    [
        (EMPTY, 1, 0.99, True, OPEN),
        (OPEN, 2, 0.92, False, SETTLED),
        (OPEN, 2, 0.85, False, OPEN),
        (SETTLED, 2, 0.85, False, SETTLED),  # cooled a little
        (SETTLED, 2, 0.85, True, OPEN),
        (SETTLED, 2, 0.70, False, OPEN),
        (SETTLED, 1, 0.95, False, OPEN),  # a ban took a vote
        (OPEN, 9, 0.88, False, DISPUTED),  # three more labels would hardly change it
        (OPEN, 9, 0.55, False, OPEN),
        (OPEN, 12, 0.30, False, DISPUTED),
        (OPEN, 6, 0.85, False, OPEN),
        (DISPUTED, 6, 0.85, False, DISPUTED),
        (DISPUTED, 6, 0.60, False, OPEN),
        (DISPUTED, 6, 0.95, False, SETTLED),
    ],
)
def test_the_next_status(before, counted, confidence, changed, status):
    stage = next_stage(before, counted, confidence, changed, False, view())
    assert stage & STATUS_MASK == status
    assert (needs_of(stage) > 0) == (status == OPEN)
    assert needs_of(stage) <= 12 - counted


@pytest.mark.parametrize(
    ("counted", "confidence", "changes", "status"),
    [
        (9, 0.88, {}, SETTLED),
        (12, 0.6, {}, SETTLED),
        (2, 0.85, {}, OPEN),
        (9, 0.88, {"ceiling": 0.88}, OPEN),  # the crowd is at chance
    ],
)
def test_a_unanimous_item_is_never_disputed(counted, confidence, changes, status):
    assert next_stage(OPEN, counted, confidence, False, True, view(**changes)) & 3 == status


@pytest.mark.parametrize(("share", "votes"), [(0.95, 2), (0.8, 5), (0.5, 10), (0.3, 10)])
def test_a_subjective_item_takes_more_votes_the_more_it_divides(share, votes):
    stages = [next_stage(OPEN, n, share, False, False, view(subjective=True)) for n in range(13)]
    assert [needs_of(stage) for stage in stages] == [max(votes - n, 0) for n in range(13)]
    assert set(stages[votes:]) == {SETTLED}


@pytest.mark.parametrize("lead", [1, 3])
def test_the_chance_of_change_is_what_further_votes_then_do(lead):
    random, accuracy = np.random.default_rng(0), 0.7
    vote = np.log(accuracy / (1 - accuracy))
    confidence = 1 / (1 + np.exp(-lead * vote))
    is_right = random.random(20_000) < confidence
    agreeing = random.binomial(8, np.where(is_right, accuracy, 1 - accuracy))
    changed = np.mean(lead + 2 * agreeing - 8 < 0)
    crowd = view(gain=(2 * accuracy - 1) * vote, correlation=0.0, max_labels=11)
    assert chance_of_change(3, confidence, crowd) == pytest.approx(changed, abs=0.02)


def test_a_huge_label_limit_fits_in_a_stage():
    limits = view(min_labels=10**9, max_labels=10**9, gain=0.05, pace=0.05)
    assert 0 < next_stage(EMPTY, 1, 0.5, True, False, limits) < 2**16


@pytest.mark.parametrize(
    ("stage", "counted", "confidence", "words"),
    [
        (DISPUTED, 18, 0.919, "18 votes make it 91% sure, under the 92% asked for, and the policy"),
        (DISPUTED, 9, 0.88, "unlikely to change the answer"),
        (SETTLED, 3, 0.85, "too small a fall"),
        (OPEN, 1, 0.95, "asks for 2 votes, and it has 1"),
    ],
)
def test_a_status_is_explained(stage, counted, confidence, words):
    assert words in explain(stage, counted, confidence, StoppingPolicy())
