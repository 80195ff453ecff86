"""What rulings teach about the items that nobody looked at."""

import numpy as np
import pytest

from streamer.core.fit.rulings import Reweightings, TopTwo, fairness

ITEMS, WORKERS, OVERLAP = 3_000, 20, 5


def contest(seed, copiers):
    """A majority vote on two classes, where some workers copy one poor source."""
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=ITEMS)
    source = truth ^ (random.random(ITEMS) < 0.45)
    cell = np.repeat(np.arange(ITEMS), OVERLAP)
    worker = random.random((ITEMS, WORKERS)).argsort(axis=1)[:, :OVERLAP].ravel()
    code = np.where(worker < copiers, source[cell], truth[cell] ^ (random.random(len(cell)) < 0.15))
    ones = 2 * np.bincount(cell, code) - OVERLAP
    best = (ones > 0).astype(np.intp)
    return TopTwo(cell, worker, code, best, 1 - best, 0.4 * np.abs(ones)), truth


def gain(votes, truth, ruled):
    leads = Reweightings(votes).leads(votes.lead, ruled, truth[ruled], (truth != votes.best)[ruled])
    after = np.where(leads < 0, votes.second, votes.best)
    return np.delete((after == truth) * 1.0 - (votes.best == truth), ruled).mean()


def head(votes):
    return np.argsort(-Reweightings(votes).worth(), kind="stable")[:30]


@pytest.mark.parametrize("seed", range(3))
def test_rulings_from_the_queue_find_the_better_camp(seed):
    votes, truth = contest(seed, copiers=9)
    assert gain(votes, truth, head(votes)) > 0.04


@pytest.mark.parametrize("seed", range(3))
def test_they_do_little_harm_where_there_is_nothing_to_find(seed):
    votes, truth = contest(seed, copiers=0)
    assert gain(votes, truth, head(votes)) > -0.01


def test_corrections_alone_move_nothing():
    votes, truth = contest(0, copiers=0)
    assert gain(votes, truth, np.flatnonzero(truth != votes.best)) == 0


def test_an_answer_that_nobody_gave_never_takes_the_lead():
    votes, _ = contest(0, copiers=0)
    votes = votes._replace(lead=np.full(ITEMS, 0.1))
    ruled = head(votes)
    leads = Reweightings(votes).leads(votes.lead, ruled, np.ones(30, np.intp), np.zeros(30, bool))
    nobody = np.bincount(votes.cell, votes.code) == 0
    assert (leads[nobody] > 0).all()
    assert (leads[(votes.best == 0) & ~nobody] < 0).any()


@pytest.mark.parametrize(
    ("places", "corrects", "counted"),
    [
        (range(0, 60, 2), [True, False] * 15, 15),  # every other item of the queue
        (range(0, 60, 2), [True] * 30, 0),  # only those that were wrong
        (range(30), [True] * 30, 30),  # all of its head, and all were wrong
    ],
)
def test_how_many_corrections_count(places, corrects, counted):
    corrects = np.array(corrects)
    assert fairness(np.array(places), corrects)[corrects].sum() == counted


def test_confirmations_vouch_only_for_their_own_part_of_the_queue():
    places = np.r_[0:40:2, 500:5_000:100]
    weights = fairness(places, np.r_[[True, False] * 10, [True] * 45])
    assert (weights[:16] == 1).all()
    assert not weights[30:].any()
