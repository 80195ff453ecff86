"""The baselines and the weighting methods, against values worked out by another route."""

import math

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.optimize import minimize
from scipy.special import expit

from streamer.methods import METHODS
from streamer.methods.dawid_skene import dawid_skene
from streamer.methods.truth_discovery import worker_weights
from streamer.methods.vancouver import vancouver
from tests.methods.crowds import crowd, panel, votes_of
from tests.servers import Missing


def one_item(labels, scale="numeric"):
    return panel([[label] for label in labels], scale)


@pytest.mark.parametrize(
    ("name", "labels", "scale", "value"),
    [
        ("mean", [80, 75, 90, 88], "numeric", 83.25),
        ("median", [90, 85, 60, 82, 90], "numeric", 85),
        ("median", [90, 85, 60, 82], "numeric", 83.5),
        ("mean", [0, 0, 4], "ordinal", 1),
        ("median", [3, 2], "ordinal", 3),
        ("median", [2, 3], "ordinal", 2),
        ("majority", [4, 1, 1, 4, 0], "nominal", 4),
        ("majority", [4, 1, 1], "nominal", 1),
    ],
)
def test_baselines(name, labels, scale, value):
    assert METHODS[name].fit(one_item(labels, scale)).value == [value]


def test_a_class_is_as_sure_as_its_share_of_the_votes():
    assert METHODS["majority"].fit(one_item([4, 1, 1, 1], "nominal")).confidence == [0.75]


def test_a_number_is_as_sure_as_its_standard_error_allows():
    found = METHODS["mean"].fit(replace(one_item([1, 2, 3, 6]), tolerance=2.0))
    error = math.sqrt(14 / 3 / 4)
    assert found.error == pytest.approx([error])
    assert found.confidence == pytest.approx([math.erf(2 / error / math.sqrt(2))])


def test_weights_are_equation_4_28_when_workers_give_equally_many_labels():
    votes = panel([[1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 1]])
    weight = worker_weights(votes, np.zeros(4), np.zeros(3, bool))
    assert weight == pytest.approx(np.log([7 / 1, 7 / 2, 7 / 4]))
    assert np.exp(-weight).sum() == pytest.approx(1)


def test_labelling_more_at_the_same_accuracy_costs_no_weight():
    votes = panel([[1, 0] * 10, [1, 0]])
    assert worker_weights(votes, np.zeros(20), np.zeros(2, bool)) == pytest.approx(
        [math.log(2)] * 2
    )


def test_on_numbers_the_loss_is_equation_5_4():
    # The items' deviations are 1 and 4; the losses are 1/1 + 4/4 and 1/1 + 36/4.
    votes = panel([[0, 10], [2, 18]], "numeric")
    weight = worker_weights(votes, np.array([1.0, 12]), np.zeros(2, bool))
    assert weight == pytest.approx(np.log([12 / 2, 12 / 10]))


def test_truth_discovery_sides_with_the_worker_who_has_been_right():
    answers = [[0, 0, 3, 3, 3, 0, 2], [1, 0, 0, 0, 0, 0, 4], [0, 2, 0, 0, 0, 0]]
    found = METHODS["truth-discovery"].fit(panel(answers))
    assert found.value[-1] == 4


def passing_messages(labels, rounds):
    """Algorithm 3.2, message by message; `labels` maps (item, worker) to a number."""

    def best(messages):
        precision = sum(1 / variance for _, variance in messages)
        return sum(value / variance for value, variance in messages) / precision, 1 / precision

    variance = dict.fromkeys(labels, 1.0)
    for _ in range(rounds):
        seen = {
            (i, w): best([(labels[e], variance[e]) for e in labels if e[0] == i and e[1] != w])
            for i, w in labels
        }
        missed = {e: ((value - labels[e]) ** 2, spread) for e, (value, spread) in seen.items()}
        variance = {
            (i, w): best([missed[e] for e in labels if e[1] == w and e[0] != i])[0]
            for i, w in labels
        }
    items = sorted({item for item, _ in labels})
    return [best([(labels[e], variance[e]) for e in labels if e[0] == i])[0] for i in items]


@pytest.mark.parametrize("rounds", [1, 2, 20])
def test_vancouver_is_algorithm_3_2(rounds):
    random = np.random.default_rng(0)
    labels = {
        (item, worker): item + random.normal(0, 1 + worker / 2)
        for item in range(12)
        for worker in range(6)
        if (item + worker) % 4
    }
    votes = votes_of([(*pair, label) for pair, label in labels.items()], "numeric")
    assert vancouver(votes, rounds).value == pytest.approx(passing_messages(labels, rounds))


def test_vancouver_weighs_by_the_inverse_variance_of_the_papers_example():
    votes = panel([[80, 90, 85]], "numeric", gold={0: 75, 1: 80, 2: 90})
    assert vancouver(votes).weight == pytest.approx([1 / 50])


@pytest.mark.parametrize("classes", [2, 4])
def test_glad_reaches_the_posterior_mode_that_a_general_optimiser_finds(classes):
    votes, _ = crowd("nominal", items=25, workers=5, overlap=4, spammers=1, classes=classes)

    def likelihoods(point):
        right = expit(point[votes.worker] * np.exp(point[5 + votes.item]))[:, None]
        given = votes.value[:, None] == np.arange(classes)
        table = np.ones((votes.items, classes))
        np.multiply.at(table, votes.item, np.where(given, right, (1 - right) / (classes - 1)))
        return table

    def cost(point):
        return ((point - 1) ** 2).sum() / 2 - np.log(likelihoods(point).sum(axis=1)).sum()

    table = likelihoods(minimize(cost, np.ones(30)).x)
    found = METHODS["glad"].fit(votes)
    assert (found.value == table.argmax(axis=1)).all()
    assert found.confidence == pytest.approx(table.max(axis=1) / table.sum(axis=1), abs=0.01)


@pytest.mark.parametrize("name", ["glad", "dawid-skene"])
def test_a_worker_who_inverts_is_read_backwards(name):
    truth = [0, 1] * 15
    answers = [truth, truth, truth, [1 - label for label in truth] + [1]]
    assert METHODS[name].fit(panel(answers, "nominal", 2)).value[-1] == 0


def test_one_round_of_dawid_skene_by_hand():
    # The majority gives class 0 the chances 1, 1/2 and 0, so the prior is even. On the first item
    # P(0|0) is 1 and 2/3 for the two workers, and P(0|1) is 1/3 and 0; on the second item both
    # classes give 1/3.
    found = dawid_skene(panel([[0, 0, 1], [0, 1, 1]], "nominal", 2), rounds=1)
    assert found.confidence == pytest.approx([1, 0.5, 1])
    assert found.weight == pytest.approx([2.5 / 3] * 2)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("classes", "gold_items"), [(2, 0), (5, 0), (5, 40), (20, 0)])
def test_dawid_skene_agrees_with_crowd_kit(classes, gold_items):
    try:
        import pandas
        from crowdkit.aggregation import DawidSkene
    except ImportError as error:
        raise Missing("crowd-kit is not installed (make bench-tools)") from error
    votes, truth = crowd("nominal", seed=classes, items=400, overlap=3, spammers=5, classes=classes)
    votes.gold[:gold_items] = truth[:gold_items]
    frame = pandas.DataFrame({"task": votes.item, "worker": votes.worker, "label": votes.value})
    gold = pandas.Series(truth[:gold_items]) if gold_items else None
    chances = DawidSkene(n_iter=5, tol=-math.inf).fit_predict_proba(frame, gold).sort_index()
    found = dawid_skene(votes, rounds=5)
    assert found.confidence == pytest.approx(chances.max(axis=1).to_numpy(), abs=1e-6)
    assert (found.value == chances.idxmax(axis=1).to_numpy()).all()
    settled = DawidSkene(n_iter=100, tol=-math.inf).fit_predict(frame, gold).sort_index().to_numpy()
    assert np.mean(METHODS["dawid-skene"].fit(votes).value == settled) >= 0.995
