"""Shares, scores and statuses where people differ, against what more people then say."""

from collections import Counter, defaultdict
from math import log
from random import Random
from statistics import fmean

import pytest

from streamer import Gold, Label, Project, Ruling
from tests.opinions.raters import grader, rate, replayed, yes_above


def votes_by_item(labels):
    votes = defaultdict(list)
    for label in labels:
        votes[label.item].append(label.label)
    return votes


@pytest.fixture(scope="module")
def graded():
    raters = {f"r{n}": grader(n / 10 - 0.5, 1.0, 4) for n in range(11)}
    labels, worths = rate(raters, items=600, noise=0.8)
    random = Random(2)
    more = [[rater(random.gauss(w, 0.8)) for rater in [*raters.values()] * 20] for w in worths]
    return replayed(labels, scale="ordinal")[0], votes_by_item(labels), more


def test_shares_foretell_the_next_rater_better_than_smoothed_votes(graded):
    project, votes, more = graded
    mix = Counter(label for given in votes.values() for label in given)

    def loss(chance):
        return fmean(-log(chance(str(i), str(x))) for i, said in enumerate(more) for x in said[:11])

    def smoothed(weight):
        return lambda i, x: (votes[i].count(x) + weight * mix[x] / mix.total()) / (5 + weight)

    shares = {item: project.shares(item) for item in votes}
    assert loss(lambda i, x: shares[i][x]) < min(loss(smoothed(w)) for w in (1, 2, 4, 8))


def test_a_scores_interval_holds_the_mean_of_many_more_raters(graded):
    project, _, more = graded
    rows = [(project.item(item), fmean(said)) for item, said in enumerate(more)]
    assert 0.92 <= fmean(row.low <= mean <= row.high for row, mean in rows) <= 0.995
    assert all(0 <= row.low <= row.score <= row.high <= 4 for row, _ in rows)


def test_the_table_the_item_and_the_score_tell_the_same_shares(graded):
    project = graded[0]
    items, labels, _, shares = (column.tolist() for column in project.soft_labels())
    for item, label, share in list(zip(items, labels, shares, strict=True))[:50]:
        assert project.detail(item).shares[label] == pytest.approx(share, abs=1e-4)
        mean = sum(int(grade) * each for grade, each in project.shares(item).items())
        assert project.item(item).score == pytest.approx(mean, abs=0.02)


def test_shares_are_the_peoples_whatever_a_model_or_an_expert_says(graded):
    project = Project.restore(graded[0].snapshot())
    before = project.shares(0)
    rare = min(before, key=before.get)
    project.apply(Label(0, "judge", rare, worker_kind="model"))
    project.apply(Ruling(0, rare))
    assert project.shares(0) == pytest.approx(before, abs=0.01)
    assert project.chances(0)[rare] == 1


def test_a_known_grade_without_labels_is_its_own_score():
    project = Project(policy={"scale": "ordinal", "classes": [10, 20, 30]})
    project.apply_many([Ruling("a", 30), Gold("b", 20), Label("b", "w", 10)])
    found = [(row.low, row.score, row.high) for row in project.consensus()]
    assert found == [(30, 30, 30), (20, 20, 20)]


@pytest.mark.parametrize(
    ("scale", "fields", "one", "other"),
    [("tags", {}, ["a"], ["b"]), ("pair", {"left": "a", "right": "b"}, "a", "b")],
)
def test_tags_and_pairs_have_shares(scale, fields, one, other):
    labels = [Label(0, n, one if n < 30 else other, **fields) for n in range(40)]
    shares = replayed(labels, scale=scale)[0].shares(0)
    assert (shares["a"], shares["b"]) == pytest.approx((0.75, 0.25), abs=0.06)


def test_a_rare_class_is_not_inflated_and_unanimous_items_are_finished():
    raters = {f"r{n}": yes_above(line) for n, line in enumerate((0.9, 1, 1.1, 1.8, 1.9, 2))}
    labels, _ = rate(raters, items=1_000, overlap=6, noise=0.7)
    project, _ = replayed(labels, stopping={"max_labels": 6})
    votes = votes_by_item(labels)
    agreed = [item for item, given in votes.items() if len(set(given)) == 1]
    assert {project.item(item).status for item in agreed} == {"settled"}
    given = fmean(label.label == "1" for label in labels)
    assert fmean(project.chances(item)["1"] for item in votes) == pytest.approx(given, abs=0.04)


def test_agreement_settles_an_unsure_item_until_someone_differs():
    project = Project(policy={"stopping": {"confidence": 0.9999, "max_labels": 2}})
    project.apply_many([Label("x", "a", "no"), Label(0, "a", "yes"), Label(0, "b", "yes")])
    assert project.item(0).status == "settled"
    assert "everyone agrees" in project.detail(0).why
    project.apply(Label(0, "b", "no"))
    assert project.item(0).status == "disputed"
