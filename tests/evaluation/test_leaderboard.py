"""Systems' scores are checked against the truth of simulated evaluations."""

from math import exp
from random import Random
from statistics import fmean

import numpy as np
import pytest
from scipy.special import stdtrit

from streamer import Erase, Item, Label, Override, Project, Retract, Ruling
from streamer.core.evaluation.bradley_terry import Games, member_scores
from streamer.core.evaluation.means import Grades, system_means
from streamer.simulate.evaluation import evaluate
from tests.kinds.jobs import project_of


def grade(item, worker, label, system, **fields):
    kind = "model" if worker == "judge" else None
    return Label(f"{system}/{item}", worker, label, system=system, worker_kind=kind, **fields)


def rated(means, items, seed=1, share=1.0, spread=1.0, judge=None, start=0):
    """One of three people grades a share of each system's items, and perhaps a judge all."""
    random, labels = Random(seed), []
    for item in range(start, start + items):
        for system, mean in means.items():
            worth = random.gauss(mean, spread)
            if judge is not None:
                said = random.gauss(worth + judge.get(system, 0), 0.3)
                labels.append(grade(item, "judge", round(said, 2), system))
            if random.random() < share:
                labels.append(grade(item, f"p{random.randrange(3)}", round(worth, 2), system))
    return labels


def by_name(project):
    return {rank.name: rank for rank in project.ranking()}


def trial(random, judge_noise, items_a_topic, leans):
    """Return the estimates for 20 systems whose true means are 0. Raters prefer some systems."""
    system = np.repeat(np.arange(20), 120)
    cluster = np.tile(np.arange(120) // items_a_topic, 20)
    worth = random.normal(size=(20, 120))[system, cluster] + random.normal(0, 0.5, len(system))
    item = np.flatnonzero(random.random(len(system)) < 0.25)
    rater = (
        np.where(random.random(len(item)) < 0.6, system[item], random.integers(0, 4, len(item))) % 4
    )
    grades = worth[item] + leans * np.array([-1.5, -0.5, 0.5, 1.5])[rater]
    people = Grades(item, rater, grades + random.normal(0, 0.3, len(item)), np.ones(len(item)))
    said = worth + system % 2 + random.normal(0, judge_noise or 0, len(system))
    judge = Grades(np.arange(len(system)), system * 0, said, np.ones(len(system)))
    return system_means(system, cluster, people, judge if judge_noise else None)


@pytest.mark.parametrize(
    ("judge_noise", "items_a_topic", "leans", "widest"),
    [
        (None, 1, 0, 0.24),
        (None, 1, 1, 0.25),
        (None, 12, 1, 0.42),
        (0.2, 1, 1, 0.145),
        (30, 1, 0, 0.24),
    ],
)
def test_the_intervals_of_means_hold_the_truth_95_times_in_100(
    judge_noise, items_a_topic, leans, widest
):
    random = np.random.default_rng(1)
    found = [trial(random, judge_noise, items_a_topic, leans) for _ in range(20)]
    score, variance = (
        np.array([getattr(each, name) for each in found]) for name in ("score", "variance")
    )
    margin = stdtrit([each.degrees for each in found], 0.975) * np.sqrt(variance)
    assert 0.92 <= (np.abs(score) < margin).mean() <= 0.985
    assert np.sqrt(variance).mean() < widest
    assert abs(score[:, 1::2].mean() - score[:, ::2].mean()) < widest / 4  # no favour comes through


def test_a_judge_narrows_the_scores_of_pairs_and_its_favour_cancels():
    random, errors, widths = np.random.default_rng(2), [], []
    for _ in range(30):
        first, second = np.sort([random.choice(6, 2, replace=False) for _ in range(900)], axis=1).T
        gap, item = random.logistic(size=900), np.arange(900)
        people = Games(item, item, first, second, (gap > 0) * 1.0, np.ones(900))
        judge = people._replace(
            won=(gap + 0.7 * (first == 0) + random.normal(0, 0.2, 900) > 0) * 1.0
        )
        people = Games._make(each[:200] for each in people)
        alone, helped = (member_scores(6, people, each) for each in (None, judge))
        errors.append([each.score / np.sqrt(each.variance) for each in (alone, helped)])
        widths.append(np.sqrt(helped.variance / alone.variance).mean())
    assert np.std(errors, axis=(0, 2)) == pytest.approx([1, 1], abs=0.15)
    assert abs(np.mean(errors, axis=0)[1, 0]) < 0.5
    assert fmean(widths) < 0.8


@pytest.mark.parametrize("scale", ["nominal", "ordinal", "numeric", "pair", "ranking"])
def test_the_judges_favourite_gains_only_in_the_judges_opinion(scale):
    events = evaluate(1, systems=3, items=450, scale=scale).events[1:]
    project = project_of(scale, events)
    ranks = project.ranking()
    assert [rank.name for rank in ranks] == ["system-1", "system-2", "system-3"]
    assert {(rank.basis, rank.judge) for rank in ranks} == {("people and judge", "judge")}
    assert Project.restore(project.snapshot()).ranking() == ranks
    alone = [each for each in events if isinstance(each, Item) or each.worker == "judge"]
    opinions = project_of(scale, alone).ranking()
    leads = [
        {rank.name: rank.score for rank in each}["system-3"] - fmean(rank.score for rank in each)
        for each in (ranks, opinions)
    ]
    assert leads[0] < 1.5 * leads[1] < 0
    assert all(
        rank.basis == "judge" and "only the opinion of judge" in rank.reason for rank in opinions
    )


def test_neighbours_differ_once_they_have_the_labels_that_were_asked_for():
    means = {"a": 3.0, "b": 1.0, "c": 0.95}
    project = project_of("numeric", rated(means, 30))
    a, b, c = project.ranking()
    assert (a.ahead_of_next, a.labels_needed, c.ahead_of_next) == (True, None, None)
    assert b.ahead_of_next is False
    weights = project.system_weights()
    assert weights["b"] == weights["c"] > weights["a"] > 0
    for share, shown in (0.6, False), (1.25, True):
        # The same grades again, on new items, so that the gap stays as it seemed.
        copies = round(1 + share * b.labels_needed / 60)
        grades = [each for each in rated(means, 30) if each.system != "a"]
        more = grades * copies
        labels = [grade(n, each.worker, each.label, each.system) for n, each in enumerate(more)]
        assert project_of("numeric", labels).ranking()[0].ahead_of_next is shown


def test_systems_that_answer_the_same_prompts_are_compared_prompt_by_prompt():
    random, labels = Random(1), []
    for item in range(150):
        ease = random.gauss(0, 3)
        for system, mean in ("a", 0.4), ("b", 0.0):
            labels.append((item, "p", round(random.gauss(mean + ease, 0.3), 2), system))
    plain = project_of("numeric", [grade(*each) for each in labels]).ranking()
    paired = project_of("numeric", [grade(*each, topic=f"t{each[0]}") for each in labels]).ranking()
    assert (plain[0].ahead_of_next, paired[0].ahead_of_next) == (False, True)


def test_a_system_that_only_the_judge_has_seen_is_marked_and_put_on_the_peoples_scale():
    high = dict.fromkeys("abcn", 2.0)
    labels = rated({"a": 1.0, "b": 0.0, "c": -1.0}, 80, share=0.4, judge=high)
    project = project_of("numeric", labels + rated({"n": 0.5}, 80, share=0, judge=high))
    new = by_name(project)["n"]
    assert new.basis == "judge" and new.low < 0.5 < new.high < 1.2
    assert set(project.system_weights()) == {"a", "b", "c"}


def test_equal_grades_still_leave_doubt_and_no_interval_passes_the_scale():
    labels = [grade(n, "p", "pass", "a") for n in range(30)] + [grade(0, "p", "fail", "b")]
    a, b = project_of("nominal", labels).ranking()
    assert (a.score, a.high, b.score, b.low) == (1, 1, 0, 0)
    assert 0.85 < a.low < 0.95 and b.high > 0.9
    (only,) = project_of("numeric", [grade(0, "p", 7, "a")]).ranking()
    assert only.low < 0 < 14 < only.high


def test_classes_without_a_mean_and_items_without_a_system_have_no_score():
    assert project_of("nominal", [grade(0, "p", "cat", "a")]).ranking() == []
    assert project_of("tags", [grade(0, "p", ["1"], "a")]).ranking() == []
    (rank,) = project_of("numeric", [grade(0, "p", 1, "a"), Label(1, "p", 9)]).ranking()
    assert (rank.score, rank.comparisons) == (1, 1)


@pytest.mark.parametrize(
    ("change", "undo"),
    [
        (Ruling("a/0", "5", by="lead"), Ruling("a/0", None, by="lead")),
        (Override("p0", "ban", "lead", "why"), Override("p0", "unban", "lead", "why")),
    ],
)
def test_a_ruling_or_a_ban_moves_the_score_at_once_and_an_undo_restores_it(change, undo):
    labels = [grade(n, f"p{n % 2}", 1 + n % 2 + n // 7, "a") for n in range(10)]
    project = project_of("ordinal", labels, classes=[1, 2, 3, 4, 5])
    (before,) = project.ranking()
    project.apply(change)
    assert project.ranking()[0].score > before.score + 0.3
    project.apply(undo)
    assert project.ranking() == [before]


def test_an_erased_judge_and_a_retracted_system_leave_the_ranking():
    project = project_of("numeric", rated({"a": 1.0, "b": 0.0}, 5, judge={}))
    project.apply_many([Erase("judge"), *(Retract(item=f"b/{n}") for n in range(5))])
    assert [(rank.name, rank.judge, rank.basis) for rank in project.ranking()] == [
        ("a", None, "people")
    ]


@pytest.mark.parametrize("votes_go_together", [False, True])
def test_the_intervals_of_pairs_hold_the_true_scores(votes_go_together):
    random, labels = Random(3), []
    worth = [random.gauss(0, 1) for _ in range(40)]
    for item in range(400):
        (a, b), luck = random.sample(range(40), 2), random.random()
        for worker in random.sample(range(12), 4):
            luck = luck if votes_go_together else random.random()
            winner = a if luck < 1 / (1 + exp(worth[b] - worth[a])) else b
            labels.append(Label(item, worker, winner, left=a, right=b))
    ranks = project_of("pair", labels).ranking()
    assert sum(r.low <= worth[int(r.name)] - fmean(worth) <= r.high for r in ranks) >= 35
    assert fmean(r.high - r.low for r in ranks) < (2.2 if votes_go_together else 1.3)
    assert sum(r.comparisons for r in ranks) == 2 * len(labels)
