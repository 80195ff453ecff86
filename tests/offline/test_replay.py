import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.formats.reading import SAMPLES

HEADER = "item,worker,label\n"
REPLAY = "replay labels.csv --out out"


def test_a_replay_bans_the_spammer_and_writes_the_promised_files(job):
    said = job.run(REPLAY + " --truth truth.csv")
    consensus, summary = job.rows("consensus.csv"), job.json("summary.json")
    assert list(consensus[0])[:6] == ["item", "view", "label", "confidence", "labels", "status"]
    assert [row["labels"] for row in consensus] == ["6"] * 300
    assert [summary[name] for name in ("labels_read", "labels_used", "rejected")] == [1800, 1800, 0]
    [banned] = [row for row in job.rows("workers.csv") if row["banned_at"]]
    assert (banned["worker"], banned["status"], banned["labels"]) == ("spam", "banned", "300")
    assert (
        float(banned["accuracy_low"]) < float(banned["accuracy"]) < float(banned["accuracy_high"])
    )
    assert {alert["worker"] for alert in job.alerts() if alert["kind"] == "spam"} == {"spam"}
    assert summary["scores"]["streamer"]["accuracy"] > 0.95
    assert "1,800 read" in said
    report = Path("out/report.html").read_text(encoding="utf-8")
    assert "spam" in report
    assert f"majority vote: {summary['scores']['majority']['accuracy']:.1%}" in report


def results():
    names = ("consensus.csv", "workers.csv", "alerts.jsonl")
    return [Path("out", name).read_bytes() for name in names]


def test_the_truth_changes_no_result_and_standard_input_reads_as_a_file(job):
    job.run(REPLAY + " --truth truth.csv")
    with_truth = results()
    job.run("replay - --out out", stdin=Path("labels.csv").read_bytes())
    assert results() == with_truth


def test_gold_reaches_the_model_and_is_not_scored(job):
    job.run(REPLAY + " --gold gold.csv --truth truth.csv")
    assert sum(row["gold"] == "true" for row in job.rows("consensus.csv")) == 30
    assert job.json("summary.json")["scores"]["streamer"]["items"] == 270


def test_obeying_drops_what_would_not_have_been_bought(job):
    job.run(REPLAY + " --obey")
    summary = job.json("summary.json")
    [spam] = [row for row in job.rows("workers.csv") if row["worker"] == "spam"]
    assert spam["labels"] == spam["banned_at"]
    assert summary["dropped_banned"] == 300 - int(spam["banned_at"])
    assert summary["labels_used"] == sum(int(row["labels"]) for row in job.rows("consensus.csv"))
    assert (
        summary["labels_used"] + summary["dropped_banned"] + summary["dropped_not_needed"] == 1800
    )
    assert summary["dropped_not_needed"] > 300


def test_flags_go_on_top_of_the_policy_file(job):
    job.write("policy.toml", "[stopping]\nmax_labels = 9\n")
    job.run(REPLAY + " --policy policy.toml --shadow --method majority")
    policy = job.json("summary.json")["project"]["policy"]
    assert (policy["stopping"]["max_labels"], policy["method"]) == (9, "majority")
    assert not any(row["status"] == "banned" for row in job.rows("workers.csv"))


def test_bad_rows_are_listed_and_counted_while_the_rest_runs(desk):
    desk.write("labels.csv", HEADER + "i1,a,x\ni1,,x\ni1,b,x\ni1,c,z\ni2,a,\ni1,a,x\n")
    said = desk.run(REPLAY + " --classes x,y")
    assert [row["line"] for row in desk.rows("rejected.csv")] == ["3", "5"]
    assert "labels.csv line 3: worker is missing" in said
    counts = ("labels_read", "labels_used", "skips", "repeats", "rejected")
    assert [desk.json("summary.json")[name] for name in counts] == [4, 2, 1, 1, 2]


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (HEADER + "i,w,a\ni,,a\n,w,a\n", "", "mostly bad (2 of 3 rows read): line 3"),
        (HEADER + "i,w,a\n", "--scale numeric", "mostly bad"),
        (HEADER, "", "no rows"),
        (HEADER + "i,w,\n", "", "no labels with an answer"),
        (HEADER + "i,w,a\n", "--method mean", "majority"),
        (HEADER + "i,w,a\n", "--policy labels.csv", "labels.csv is not TOML"),
        (HEADER + "i,w,a\n", "--gold absent.csv", "cannot read absent.csv"),
        ("project," + HEADER + "p,i,w,a\nq,i,w,a\n", "", "pick one with --project"),
        ("project," + HEADER + "p,i,w,a\n", "--project q", "nothing for project 'q'"),
    ],
)
def test_a_refused_run_says_why_and_writes_nothing(desk, content, flags, cause):
    desk.write("labels.csv", content)
    assert cause in desk.run(f"{REPLAY} {flags}", status=1)
    assert not Path("out").exists()


def test_a_replay_overwrites_only_its_own_files_and_never_its_input(desk):
    Path("out").mkdir()
    for name in ("out/notes.txt", "out/consensus.csv", "labels.csv"):
        desk.write(name, HEADER + "i,w,a\n")
    assert "would overwrite" in desk.run("replay out/consensus.csv --out out", status=1)
    assert "is a file" in desk.run("replay labels.csv --out labels.csv/x", status=1)
    desk.run(REPLAY)
    assert desk.rows("consensus.csv")[0]["status"] == "open"
    assert Path("out/notes.txt").exists()


def test_classes_that_look_alike_are_reported_and_kept_apart(desk):
    desk.write("labels.csv", HEADER + "1,w,cat\n2,w,Cat\n3,w,cat \n4,w,1\n5,w,NA\n")
    desk.write("gold.csv", "item,truth\n9,1.0\n")
    said = desk.run(REPLAY + " --gold gold.csv")
    assert "'cat', 'Cat', 'cat ' differ only in case or spaces" in said
    assert "'1.0', '1' differ only in spelling" in said
    assert "--skip NA" in said
    assert "no gold item has a label" in said
    assert [row["label"] for row in desk.rows("consensus.csv")][:3] == ["cat", "Cat", "cat "]


def test_views_and_accents_that_look_alike_are_reported(desk):
    rows = "1,w,caf\u00e9,pet\n2,w,cafe\u0301,pet\n3,w,x,Pet\n"
    desk.write("labels.csv", "item,worker,label,view\n" + rows)
    said = desk.run(REPLAY)
    assert "the views 'pet', 'Pet' look alike" in said
    assert "count as different classes" in said


def test_a_truth_that_the_scale_rules_out_is_a_bad_row(desk):
    desk.write("labels.csv", HEADER + "a,w,1\nb,w,2\nc,w,3\n")
    desk.write("truth.csv", "item,truth\na,1\nb,#DIV/0!\nc,3\nd,inf\ne,5\n")
    said = desk.run(REPLAY + " --scale numeric --truth truth.csv")
    assert "truth.csv line 3: the scale is numeric" in said
    assert [row["line"] for row in desk.rows("rejected.csv")] == ["3", "5"]
    assert desk.json("summary.json")["scores"]["majority"] == {
        "items": 2,
        "accuracy": None,
        "rmse": 0,
        "f1": None,
        "pair_accuracy": None,
        "word_error_rate": None,
    }


def test_a_grade_is_scored_however_its_number_is_spelled(desk):
    desk.write("labels.csv", HEADER + "a,u,3\na,v,3.0\na,w,2\n")
    desk.write("truth.csv", "item,truth\na,3.00\n")
    said = desk.run(REPLAY + " --scale ordinal --truth truth.csv")
    assert [each["accuracy"] for each in desk.json("summary.json")["scores"].values()] == [1, 1]
    assert "warning" not in said


def test_a_name_that_the_terminal_cannot_show_is_spelled_out(desk):
    desk.write("labels.csv", "item,worker,label,\u540d\ni,w,a,x\n")
    command = [sys.executable, "-m", "streamer", *REPLAY.split()]
    said = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert rb"not used: \u540d" in said


def test_users_text_stays_text_in_files_and_on_the_terminal(desk):
    desk.write("labels.csv", "item,worker,label,[bold]\x1b[2J\n=1+1,@w,-2,x\n")
    said = desk.run(REPLAY)
    assert r"[bold]\x1b[2J" in said
    assert [(row["item"], row["label"]) for row in desk.rows("consensus.csv")] == [("'=1+1", "-2")]
    assert desk.rows("workers.csv")[0]["worker"] == "'@w"


@pytest.mark.parametrize("times", [(5, 5), (5, 6), ("", "")])
def test_a_worker_who_answers_twice_has_one_vote(desk, times):
    desk.write("labels.csv", "item,worker,label,time\ni,w,a,{}\ni,w,b,{}\n".format(*times))
    desk.run(REPLAY)
    assert [(row["label"], row["labels"]) for row in desk.rows("consensus.csv")] == [("b", "1")]


def test_an_export_that_holds_every_row_twice_gives_the_same_result(desk):
    header, *rows = (SAMPLES / "toloka.tsv").read_text().splitlines(keepends=True)
    found = []
    for copies in (1, 2):
        desk.write("labels.csv", header + "".join(rows * copies))
        desk.run(REPLAY)
        found.append((results(), desk.json("summary.json")["labels_used"]))
    assert found[0] == found[1]


def test_known_answers_without_a_view_take_the_only_one(desk):
    desk.write("truth.csv", "item,truth\nt2,dog\n")
    desk.run(f"replay {SAMPLES}/toloka.tsv --out out --truth truth.csv")
    assert desk.json("summary.json")["scores"]["streamer"]["accuracy"] == 1
    said = desk.run(f"replay {SAMPLES}/mturk.csv --out out --truth truth.csv", status=1)
    assert "needs a view column: the labels are in mood, tags" in said


def test_graded_views_give_overall_grades_and_open_items_a_plan(desk):
    desk.write("labels.csv", "item,worker,a,b\ni,w,2,3\n")
    desk.run(REPLAY + " --label a --label b --scale numeric")
    assert [(row["item"], float(row["grade"])) for row in desk.rows("overall.csv")] == [("i", 5)]
    plan = desk.rows("plan.csv")
    assert [row["view"] for row in plan] == ["a", "b"]
    needed = desk.json("summary.json")["project"]["plan"]["labels"]
    assert sum(int(row["needs"]) for row in plan) == needed > 0
    desk.run(REPLAY + " --label a")
    assert not Path("out/overall.csv").exists()


def test_models_and_groups_have_files_of_their_own(desk):
    rows = [f"i{n},{worker},{'ab'[n % 2]},," for n in range(10) for worker in ("ana", "bo")]
    rows += [f"i{n},{worker},{'ab'[n % 2]},,firm" for n in range(10) for worker in ("cy", "di")]
    rows += [f"i{n},bot,{'ab'[n % 2]},model," for n in range(11)]
    desk.write("labels.csv", "item,worker,label,worker_kind,worker_group\n" + "\n".join(rows))
    desk.run(REPLAY)
    assert [r["item"] for r in desk.rows("consensus.csv") if r["models_only"] == "true"] == ["i10"]
    assert [(r["worker"], r["labels"], r["compared"]) for r in desk.rows("models.csv")] == [
        ("bot", "11", "10")
    ]
    assert [(r["origin"], r["members"]) for r in desk.rows("blocs.csv")] == [
        ("declared", '["cy","di"]')
    ]


@pytest.mark.parametrize("flag", ["", " --batch"])
def test_a_policy_merges_classes_and_workers_after_their_labels_have_come(desk, flag):
    votes = [("a", "w1", "pup"), ("a", "W1", "pup"), ("a", "w2", "dog"), ("a", "w3", "cat")]
    lines = [f'{{"item": "{i}", "worker": "{w}", "label": "{x}"}}' for i, w, x in votes]
    merge = '{"classes": {"pup": "dog"}, "workers": {"W1": "w1"}}'
    desk.write(
        "labels.csv", "\n".join([*lines, f'{{"type": "policy", "policy": {{"merge": {merge}}}}}'])
    )
    desk.run(REPLAY + flag)
    assert [(row["label"], row["labels"]) for row in desk.rows("consensus.csv")] == [("dog", "3")]
    assert [row["worker"] for row in desk.rows("workers.csv")] == ["w1", "w2", "w3"]


def test_a_replay_removes_its_earlier_tables_and_leaves_the_users_own(job):
    Path("out").mkdir()
    job.write("out/models.csv", "name,price\nlarge,3\n")
    job.write("out/blocs.csv", "bloc,origin,members,labels,alike\n")
    job.run("replay labels.csv --out out")
    assert job.rows("models.csv") == [{"name": "large", "price": "3"}]
    assert not Path("out/blocs.csv").exists()
