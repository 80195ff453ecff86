import csv
import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from streamer import Label, Policy, SetPolicy
from streamer.cli.main import app
from streamer.core.kinds.registry import KINDS
from streamer.offline.gold_rule import GoldRule, Rule
from streamer.offline.score import kappas, majority, score, votes_among

BACKTEST = "backtest labels.csv --out out"
KNOWN = {(str(n), ""): "ab"[n % 2] for n in range(40)}


def outcomes(desk):
    return {outcome["name"]: outcome for outcome in desk.json("backtest.json")["outcomes"]}


def test_the_savings_are_those_of_a_replay_that_obeys(job):
    job.run("replay labels.csv --out out --obey")
    saved = 1800 - job.json("summary.json")["labels_used"]
    said = job.run(BACKTEST + " --price 0.05")
    own = outcomes(job)["streamer"]
    assert (own["saved"], own["money_saved"]) == (saved, pytest.approx(saved * 0.05))
    assert (own["score"], own["wrong_bans"]) == (None, None)
    [ban] = job.rows("bans.csv")
    assert (ban["worker"], ban["time"][:8]) == ("spam", "2023-11-")
    for text in (said, Path("out/report.html").read_text(encoding="utf-8")):
        assert f"{saved * 0.05:.2f} of 90.00" in text
        assert f"{ban['banned_at']} of 300" in text
    headlines = re.findall(r"Labels saved</h3><b>([\d,]+)", text)
    assert headlines == [f"{saved:,}"] * 2


def test_what_the_file_cannot_supply_is_shown_beside_the_saving(job):
    lines = Path("labels.csv").read_text().splitlines()
    job.write("labels.csv", "\n".join(lines + [f"lone{n},w{n % 10},cat," for n in range(50)]))
    said = job.run(BACKTEST + " --price 2")
    coming = job.json("backtest.json")["to_come"]
    usual, low, high = coming["labels"]
    assert coming["items"] == len(job.rows("plan.csv")) >= 50
    assert coming["items"] <= low <= usual <= high
    assert coming["money"][0] == 2 * usual
    assert f"Labels still to buy {usual} ({low} to {high})" in said
    assert f"Labels still to buy</h3><b>{usual}" in Path("out/report.html").read_text("utf-8")


def test_a_task_with_several_views_is_bought_whole_and_paid_once(job):
    rows = [line.split(",") for line in Path("labels.csv").read_text().splitlines()[1:]]
    lines = [f"{i},{w},{view},{label}" for i, w, label, _ in rows for view in "abc"]
    job.write("labels.csv", "\n".join(["item,worker,view,label", *lines]))
    assert "of 1,800.00" in job.run(BACKTEST + " --price 1")
    own = outcomes(job)["streamer"]
    assert (own["bought"], own["money_saved"]) == (3 * own["tasks"], 1800 - own["tasks"])


def test_a_row_that_is_given_twice_is_not_saved_twice(job):
    job.run(BACKTEST)
    once, (header, *lines) = outcomes(job)["streamer"], Path("labels.csv").read_text().splitlines()
    job.write("labels.csv", "\n".join([header, *(line for line in lines for _ in "12")]))
    job.run(BACKTEST)
    assert outcomes(job)["streamer"] == once


def test_a_replay_clears_away_a_backtest_but_not_a_file_of_the_users(job):
    job.run(BACKTEST)
    job.run("replay labels.csv --out out")
    assert not any(Path("out", n).exists() for n in ("backtest.json", "bans.csv", "changes.csv"))
    job.write("out/bans.csv", "mine")
    job.run("replay labels.csv --out out")
    assert Path("out/bans.csv").read_text() == "mine"


def test_the_truth_shows_the_wrong_bans_of_a_harsh_rule(job):
    job.run(BACKTEST + " --gold gold.csv --truth truth.csv --gold-threshold 1 --gold-after 1")
    found = outcomes(job)
    good = [b for b in job.rows("bans.csv") if b["by"] == "gold rule" and b["worker"] != "spam"]
    assert found["gold rule"]["wrong_bans"] == len(good) > 0
    assert (found["streamer"]["bans"], found["streamer"]["wrong_bans"]) == (1, 0)
    assert all(outcome["score"]["items"] == 270 for outcome in found.values())


def test_a_bad_label_is_a_bad_row_even_if_it_would_not_have_been_bought(desk):
    events = [{"type": "policy", "policy": {"scale": "numeric"}}]
    events += [{"type": "override", "worker": "x", "action": "ban", "by": "ops", "reason": "spam"}]
    events += [{"item": "i", "worker": "w", "label": 1}, {"item": "i", "worker": "x", "label": "?"}]
    desk.write("labels.csv", "\n".join(map(json.dumps, events)))
    assert "line 4: the scale is numeric" in desk.run(BACKTEST)
    assert outcomes(desk)["streamer"]["saved"] == 0


def test_an_answer_changes_when_banned_votes_made_the_majority(desk):
    gold = "g,good,a\ng,bad1,b\ng,bad2,b\n"
    desk.write("labels.csv", f"item,worker,label\ni,good,a\ni,bad1,b\ni,bad2,b\n{gold}j,bad1,b\n")
    desk.write("gold.csv", "item,truth\ng,a\n")
    desk.run(BACKTEST + " --gold gold.csv --gold-threshold 0.5 --gold-after 1")
    [change] = [row for row in desk.rows("changes.csv") if row["by"] == "gold rule"]
    assert (change["item"], change["majority"], change["label"]) == ("i", "b", "a")
    assert outcomes(desk)["gold rule"]["saved"] == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--gold-threshold 0.7", "--gold"),
        ("--gold gold.csv --gold-threshold 70", "such as 0.7"),
        ("--gold-after 3", "add --gold-threshold"),
        ("--gold-threshold 0.7 --gold-after 9 --gold-window 3", "--gold-window"),
        ("--price nan", "--price"),
    ],
)
def test_a_rule_or_price_that_cannot_be_meant_is_refused(job, flags, cause):
    assert cause in job.run(f"{BACKTEST} {flags}", status=1)


@pytest.mark.parametrize(
    ("rule", "marks", "banned_at"),
    [
        (Rule(0.7, 5), "----", None),
        (Rule(0.7, 5), "+++--+", 5),
        (Rule(0.7, 10), "+++++++---", None),
        (Rule(0.7, 3), "++++++++--", None),
        (Rule(0.7, 3, 5), "++++++++--", 10),
    ],
)
def test_the_gold_rule_bans_as_described(rule, marks, banned_at):
    follower = GoldRule(rule, KNOWN, Policy())
    for n, mark in enumerate(marks):
        follower.add(Label(str(n), "w", "ab"[(n + (mark == "-")) % 2]))
    assert (follower.bans["w"].at_label if follower.bans else None) == banned_at


def test_the_gold_rule_follows_a_policy_that_comes_in_the_file():
    follower = GoldRule(Rule(1, 1), {("g", ""): "10"}, Policy())
    follower.add(SetPolicy({"scale": "numeric", "stopping": {"tolerance": 1}}))
    follower.add(Label("g", "near", "10.5"))
    follower.add(Label("g", "far", "12"))
    assert list(follower.bans) == ["far"]


def test_kappa_discounts_chance_and_needs_enough_labels():
    labels = [Label("0", "rare", "a")]
    for n in range(40):
        labels += Label(str(n), "constant", "a"), Label(str(n), "mostly", "ab"[(n + (n < 10)) % 2])
    votes = votes_among(labels)
    found = kappas(votes, KNOWN, Policy(), {"constant", "mostly", "rare"})
    assert found == {"constant": 0, "mostly": 0.5}


def test_a_score_splits_ties_and_gives_numbers_their_error():
    answers, truth = {("i", ""): ("1", "2"), ("j", ""): ("7",)}, {("i", ""): "1", ("j", ""): "3"}
    assert score(answers, truth, Policy()).accuracy == 0.25
    assert score(answers, truth, Policy(scale="numeric")).rmse == pytest.approx(8**0.5)


def test_the_baseline_keeps_a_vote_through_a_skip_that_is_no_edit_of_it():
    labels = [
        label
        for worker, skip_id in (("kept", None), ("edited", "x"))
        for label in (Label("i", worker, "a", id="x"), Label("i", worker, None, id=skip_id))
    ]
    assert votes_among(labels) == {("i", ""): [("kept", "a")]}


@pytest.mark.parametrize("scale", ["nominal", "tags"])
def test_merged_classes_hold_for_majority_vote_the_gold_rule_and_the_truth(desk, scale):
    spellings = [("cat", "Cat", "Cat"), ("dog", "dog", "Dog")]
    rows = [f"i{n},w{w},{spellings[n % 2][w]}\n" for n in range(40) for w in range(3)]
    known = [f"i{n},{('cat', 'Dog')[n % 2]}\n" for n in range(40)]
    desk.write("labels.csv", "item,worker,label\n" + "".join(rows))
    desk.write("truth.csv", "item,truth\n" + "".join(known))
    desk.write("gold.csv", "item,truth\n" + "".join(known[:10]))
    desk.write("p.toml", f'scale = "{scale}"\nmerge.classes = {{ Cat = "cat", Dog = "dog" }}')
    desk.run("replay labels.csv --out out --policy p.toml --truth truth.csv")
    assert [each["accuracy"] for each in desk.json("summary.json")["scores"].values()] == [1, 1]
    desk.run(f"{BACKTEST} --policy p.toml --truth truth.csv --gold gold.csv --gold-threshold 0.9")
    found = [(o["score"]["accuracy"], o["changes"], o["bans"]) for o in outcomes(desk).values()]
    assert found == [(1, 0, 0)] * 3


def test_merged_workers_have_one_vote_and_one_task(desk):
    desk.write("labels.csv", "item,worker,label\ni,W1,b\ni,w1,b\ni,w2,a\n")
    desk.write("truth.csv", "item,truth\ni,a\n")
    desk.write("p.toml", 'merge.workers = { W1 = "w1" }')
    desk.run(f"{BACKTEST} --policy p.toml --truth truth.csv")
    plain, own = outcomes(desk).values()
    assert (plain["score"]["accuracy"], plain["tasks"], own["tasks"]) == (0.5, 2, 2)


def test_rankings_are_combined_by_a_borda_count_and_scored_by_their_pairs():
    policy, key = Policy(scale="ranking"), ("i", "")
    labels = ['["a","b","c"]', '["b","a","c"]', '["a","c","b"]', '["b","c","a"]']
    answers = majority({key: [(f"w{n}", label) for n, label in enumerate(labels)]}, policy)
    assert answers == {key: ('[["a","b"],"c"]',)}
    assert score(answers, {key: '[["b", "a"], "c"]'}, policy).accuracy == 1
    found = score(answers, {key: "a|c|b"}, policy)
    assert (found.accuracy, found.pair_accuracy) == (0, 0.5)


@pytest.mark.parametrize("scale", KINDS)
def test_a_backtest_of_any_kind_finds_that_its_own_answers_are_true(desk, scale):
    Path("labels.jsonl").write_text(
        CliRunner().invoke(app, ["simulate", "--scale", scale, "--items", "40"]).stdout
    )
    desk.run("backtest labels.jsonl --out out")
    with open("truth.csv", "w", newline="") as file:
        answers = ((row["item"], row["label"]) for row in desk.rows("consensus.csv"))
        csv.writer(file).writerows([("item", "truth"), *answers])
    desk.run("backtest labels.jsonl --out out --truth truth.csv")
    plain, own = (each["score"] for each in outcomes(desk).values())
    assert (own["accuracy"], own["rmse"]) in ((1, None), (None, 0))
    assert plain["items"] == own["items"] > 30


def test_texts_are_voted_on_and_scored_without_their_case_and_punctuation():
    policy, key = Policy(scale="text"), ("i", "")
    labels = ["a dog sat down", "The cat sat down.", "the cat sat down"]
    answers = majority({key: [(f"w{n}", label) for n, label in enumerate(labels)]}, policy)
    assert answers == {key: ("The cat sat down.",)}
    assert score(answers, {key: "THE CAT SAT DOWN!"}, policy).accuracy == 1
    assert score(answers, {key: "the cat sat down here"}, policy).word_error_rate == 0.2
