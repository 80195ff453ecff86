from collections import Counter
from itertools import pairwise
from random import Random

import pytest

from streamer import parse_policy
from tests.monitors.watched import Watched, new_crowd


class Router:
    """Serves gold when it is due, to workers who take turns."""

    def __init__(self, accuracies, **gold):
        self.crowd = new_crowd(gold=gold)
        self.accuracies = accuracies
        self.workers = [Watched(self.crowd) for _ in accuracies]
        self.random = Random(1)
        self.served = []  # (label number, worker)
        self.labels = 0

    def run(self, rounds, serve=lambda due: due, risk=lambda number: 0.0, peers=()):
        for _ in range(rounds):
            for number, worker in enumerate(self.workers):
                gold = serve(worker.gold_due)
                token = worker.labelled(0, 0, None)
                self.labels += 1
                if gold or number in peers:
                    right = self.random.random() < self.accuracies[number]
                    worker.scored(token, float(right), 1.0, gold, 0.9)
                if gold:
                    self.served.append((self.labels, number))
                worker.plan_gold(self.labels, gold, risk(number), number in peers)
        return self

    def golds(self):
        return Counter(number for _, number in self.served)


@pytest.mark.parametrize("schedule", ["adaptive", "periodic"])
@pytest.mark.parametrize("budget", [0.01, 0.05, 0.3])
def test_the_budget_is_spent_and_never_overspent(schedule, budget):
    router = Router([0.9] * 16 + [0.5] * 4, schedule=schedule, budget=budget).run(1000)
    assert all(gold <= budget * labels for gold, (labels, _) in enumerate(router.served, 1))
    assert len(router.served) >= 0.85 * budget * router.labels


def test_gold_goes_where_doubt_is_and_everyone_is_still_checked():
    golds = Router([0.95] * 18 + [0.5] * 2).run(1000).golds()
    honest = [golds[number] for number in range(18)]
    assert min(golds[18], golds[19]) > 4 * sum(honest) / 18
    assert min(honest) >= 5


def test_risk_draws_gold_until_the_case_is_proven():
    golds = Router([1.0] * 10).run(600, risk=lambda number: {0: 0.6, 1: 1.0}.get(number, 0)).golds()
    assert golds[0] > 3 * max(golds[number] for number in range(1, 10))


def test_workers_whom_peers_judge_get_less_gold():
    golds = Router([1.0] * 20).run(600, peers=range(10)).golds()
    assert sum(golds[number] for number in range(10)) < 0.7 * golds.total() / 2


def test_the_initial_schedule_is_the_first_tasks_and_no_others():
    router = Router([0.9], schedule="initial", initial=3)
    assert router.run(100).served == [(1, 0), (2, 0), (3, 0)]


@pytest.mark.parametrize("schedule", ["adaptive", "periodic"])
def test_the_timing_varies_and_follows_the_salt(schedule):
    served = [Router([0.9], schedule=schedule, salt=salt).run(3000).served for salt in "aab"]
    gaps = Counter(later - earlier for (earlier, _), (later, _) in pairwise(served[0]))
    assert max(gaps.values()) < 0.2 * gaps.total()
    assert served[0] == served[1] != served[2]


def test_gold_stays_due_until_it_is_served_and_ignoring_it_breaks_nothing():
    router = Router([0.9] * 10).run(5000, serve=lambda due: False)
    assert all(worker.gold_due for worker in router.workers)
    router.run(4000)
    assert 0.045 * 40_000 < len(router.served) < 0.065 * 40_000


def test_gold_that_is_served_unasked_uses_up_the_budget():
    random, asked = Random(2), []

    def serve(due):
        asked.append(due)
        return random.random() < 0.2

    Router([0.9] * 10).run(500, serve=serve)
    assert not any(asked[500:])


def test_switching_the_schedule_off_withdraws_what_was_due():
    router = Router([0.9] * 5).run(200, serve=lambda due: False)
    assert any(worker.gold_due for worker in router.workers)
    router.crowd.ledger.policy = parse_policy({"gold": {"schedule": "off"}})
    router.crowd.scheduler.follow_policy()
    assert not router.run(200).served
