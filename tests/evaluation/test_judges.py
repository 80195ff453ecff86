"""A judge is measured by how it follows the items, and never by matching the commonest answer."""

from random import Random

import numpy as np
import pytest

from streamer import Label
from streamer.core.evaluation.means import Grades, system_means
from tests.kinds.jobs import project_of


def reports_of(scale, labels):
    return {report.worker: report for report in project_of(scale, labels).models()}


def said(item, name, label, **fields):
    return Label(item, name, label, worker_kind="model", **fields)


def test_a_strict_judge_that_follows_the_grades_beats_one_that_always_gives_the_top():
    random, labels = Random(1), []
    for item in range(300):
        worth = 7 if random.random() < 0.8 else random.randint(2, 6)
        for name in ("ann", "bob", "cy"):
            labels.append(Label(item, name, worth - (random.random() < 0.1)))
        labels.append(said(item, "strict", worth - 1))
        labels.append(said(item, "easy", 7 - (random.random() < 0.03)))
    reports = reports_of("ordinal", labels)
    strict, easy = reports["strict"], reports["easy"]
    assert easy.accuracy > 0.7 > 0.1 > strict.accuracy
    assert (strict.stand_in, easy.stand_in) == ("yes", "no")
    assert strict.offset == pytest.approx(-0.9, abs=0.05) and strict.correlation > 0.95
    assert strict.distance < 0.25 and easy.distance > 0.98 * easy.constant_distance
    assert "lower on average" in strict.reason and easy.labels_saved < 0.03


def test_on_classes_a_judge_must_beat_the_commonest_answer():
    labels = []
    for item in range(300):
        labels += [Label(item, name, "bad" if item % 25 == 0 else "ok") for name in ("ann", "bob")]
        labels.append(said(item, "lazy", "ok"))
    lazy = reports_of("nominal", labels)["lazy"]
    assert (lazy.constant, lazy.constant_accuracy, lazy.accuracy) == ("ok", 0.96, 0.96)
    assert (lazy.stand_in, lazy.labels_saved) == ("no", 0)


def test_the_labels_that_a_judge_is_said_to_save_are_saved():
    random = np.random.default_rng(1)

    def draw(count):
        worth = random.normal(size=count)
        return worth + random.normal(0, 0.5, count), worth + random.normal(1, 0.6, count)

    labels = []
    for item, (person, judge) in enumerate(np.round(draw(500), 2).T.tolist()):
        labels += [Label(item, "ann", person), said(item, "judge", judge)]
    saved = reports_of("numeric", labels)["judge"].labels_saved
    sample, (person, judge) = round(100 * (1 - saved)), draw(400 * 1_000)
    item, ones = np.arange(len(judge)), np.ones(len(judge))
    grades = Grades(item, item * 0, person, ones)
    people = Grades._make(each[item % 1_000 < sample] for each in grades)
    found = system_means(item // 1_000, item, people, grades._replace(grade=judge))
    assert 0.5 < saved < 0.7
    assert found.score.std() == pytest.approx(person.std() / 100**0.5, rel=0.15)


def test_a_lean_to_one_side_and_answers_in_both_orders_are_reported():
    random, labels = Random(1), []
    for item in range(200):
        pair = better, _ = random.sample(["a", "b"], 2)
        labels += [
            Label(item, name, better, left=pair[0], right=pair[1]) for name in ("ann", "bob")
        ]
        labels.append(said(item, "once", better, left=pair[0], right=pair[1]))
        for left, right in pair, pair[::-1]:
            labels.append(
                said(item, "leaning", left if item % 4 == 0 else better, left=left, right=right)
            )
    reports = reports_of("pair", labels)
    once, leaning = reports["once"], reports["leaning"]
    assert (once.left_lean, once.both_orders, once.order_consistency) == (0, 0, None)
    assert (leaning.left_lean, leaning.both_orders, leaning.order_consistency) == (0.125, 200, 0.75)
    assert "same answer in both orders on 75% of 200 pairs" in leaning.reason
    assert once.labels_saved == 1 and 0.7 < leaning.labels_saved < 0.8


def test_a_ranking_judge_is_compared_by_the_pairs_that_it_orders_alike():
    random, labels = Random(1), []
    for item in range(60):
        order = random.sample("abcde", 5)
        labels += [Label(item, name, order) for name in ("ann", "bob")]
        labels.append(said(item, "judge", [order[1], order[0], *order[2:]]))
    report = reports_of("ranking", labels)["judge"]
    assert (report.model_agreement, report.person_agreement) == (0.9, 1)
