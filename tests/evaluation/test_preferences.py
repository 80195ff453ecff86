"""Preferences to train on."""

from random import Random

import pytest

from streamer import Item, Label, Override, Ruling
from tests.kinds.jobs import project_of


def vote(item, worker, label, shown="ab", **fields):
    return Label(item, worker, label, left=shown[0], right=shown[1], **fields)


def rows_of(project):
    return [(each.item, each.chosen, each.rejected) for each in project.preferences()]


def test_a_row_has_the_texts_the_names_and_the_mean_strength_of_those_who_chose_it():
    about = Item(1, text="Why?", left="a", right="b", left_text="Since.", right_text="Because.")
    votes = [vote(1, "ann", "left", "ba", strength=3), vote(1, "bob", "right", strength=2)]
    votes += [vote(1, "cy", "b"), vote(1, "di", "a", strength=1)]
    (row,) = (project := project_of("pair", [*votes, about])).preferences()
    assert project.detail("1").strengths == {"ann": 3, "bob": 2, "di": 1}
    assert (row.prompt, row.chosen, row.rejected) == ("Why?", "Because.", "Since.")
    assert (row.chosen_system, row.rejected_system, row.strength) == ("b", "a", 2.5)


def test_the_shares_of_a_pairs_three_answers_add_up_to_one():
    project = project_of("pair", [vote(1, "ann", "a"), vote(1, "bob", "a"), vote(1, "cy", "tie")])
    assert sum(project.shares("1").values()) == pytest.approx(1, abs=0.001)


def test_texts_without_names_belong_to_the_order_of_the_first_vote():
    events = [
        Item(1, left_text="A", right_text="B"),
        vote(1, "ann", "a"),
        vote(1, "bob", "a", "ba"),
    ]
    assert rows_of(project_of("pair", events)) == [("1", "A", "B")]


def test_only_winners_that_somebody_chose_and_that_are_likely_are_listed():
    random, labels = Random(1), []
    for item in range(150):
        pair = sorted(random.sample("abcdefghijklmnopqrst", 2))
        for worker in random.sample(range(6), 3):
            labels.append(vote(item, worker, pair[random.random() < 0.12], pair))
    labels += [
        vote("upset", 0, "t", "at"),
        vote("level", 0, "tie", "xy"),
        vote("level", 1, "tie", "xy"),
    ]
    project = project_of("pair", labels)
    assert project.item("upset").label == "a"
    given = {(each.item, each.label) for each in labels}
    assert len(rows_of(project)) > 140 and all(row[:2] in given for row in rows_of(project))
    assert min(row.confidence for row in project.preferences()) >= 0.5


def test_a_ban_takes_a_row_away_and_a_ruling_turns_it():
    project = project_of("pair", [vote(1, "ann", "a"), vote(2, "bob", "a")])
    project.apply_many([Override("ann", "ban", "lead", "why"), Ruling(2, "b", by="lead")])
    assert rows_of(project) == [("2", "b", "a")]


def test_a_ranking_gives_each_pair_that_it_does_not_tie():
    events = [Item(1, texts={"a": "A", "b": "B", "c": "C"})]
    events += [Label(1, name, ["c", ["a", "b"]]) for name in ("ann", "bob")]
    project = project_of("ranking", events)
    assert rows_of(project) == [("1", "C", "A"), ("1", "C", "B")]
    project.apply(Ruling(1, ["b", "c", "a"], by="lead"))
    assert set(rows_of(project)) == {("1", "B", "A"), ("1", "B", "C"), ("1", "C", "A")}
    assert {row.confidence for row in project.preferences()} == {1}
