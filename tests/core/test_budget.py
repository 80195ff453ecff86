"""The false-ban budget at the edge of acceptable: workers who attend 70% of the time."""

from random import Random

import pytest
from scipy.stats import binom

from streamer import Gold, Label
from tests.core.crowds import banned, coin, honest, run

BUDGET = 0.1  # large, so that a few hundred workers can show a breach
TYPICAL, EDGE_WORKERS, STAY = 0.95, 120, 80


def bans_at(attention, classes=2, views=1, gold=False, **policy):
    """Return how many of the lapsing workers are banned, each judged by three typical peers."""
    random = Random(1)
    peers, attentive, events = (
        honest(random, 30, TYPICAL, classes),
        coin(random, TYPICAL, classes),
        [],
    )
    for item in range(EDGE_WORKERS * STAY // views):
        attends, others = random.random() < attention, random.sample(sorted(peers), 3)
        for view in map(str, range(views)):
            truth = random.randrange(classes)
            if gold:
                events.append(Gold(item, truth, view))
            else:
                events += [Label(item, name, peers[name](truth, 0), view) for name in others]
            answer = attentive(truth, 0) if attends else random.randrange(classes)
            events.append(Label(item, f"edge{item % EDGE_WORKERS}", answer, view))
    project, _ = run(events, bans={"budget": BUDGET, "limit_share": 1, **policy})
    return len(banned(project))


@pytest.mark.parametrize(
    "case",
    [{}, {"classes": 4}, {"classes": 4, "views": 5}, {"gold": True, "accuracy_floor": 0.815}],
    ids=["two classes", "four classes", "a lapse spoils five views", "gold against a floor"],
)
def test_the_budget_holds_at_the_edge(case):
    assert bans_at(0.7, **case) <= binom.ppf(0.9, EDGE_WORKERS, BUDGET)


def test_workers_well_past_the_edge_are_banned():
    assert bans_at(0.2) > 0.7 * EDGE_WORKERS
