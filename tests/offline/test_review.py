"""An expert's round trip through the files of a replay."""

import csv
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from streamer.cli.main import app

REPLAY = "replay labels.csv --out out"


def fill_in(job, name, count, answer=None):
    """Save a sheet as ruled.csv, with the truth as the ruling of its first rows."""
    truth = dict(line.split(",") for line in Path("truth.csv").read_text().splitlines())
    rows = job.rows(name)
    for row in rows[:count]:
        row["ruling"] = answer or truth[row["item"]]
    with open("ruled.csv", "w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return rows[:count]


def test_the_queue_can_be_filled_in_and_sent_back(job):
    job.write("items.csv", "item,text\n" + "".join(f"i{n},=photo {n}\n" for n in range(300)))
    job.run(REPLAY + " --items items.csv --gold gold.csv")
    queue = job.rows("review.csv")
    assert len(queue) == 270
    assert queue[0]["text"] == f"'=photo {queue[0]['item'][1:]}"
    ruled = {row["item"] for row in fill_in(job, "review.csv", 5, "fox")}
    said = job.run(REPLAY + " --gold gold.csv --rulings ruled.csv --truth truth.csv")
    found = {r["item"]: r["label"] for r in job.rows("consensus.csv") if r["ruled"] == "true"}
    assert found == dict.fromkeys(ruled, "fox")
    assert not ruled & {row["item"] for row in job.rows("review.csv")}
    assert "on 265 items with a truth" in said


def test_a_filled_in_audit_gives_the_accuracy(job):
    job.run(REPLAY)
    sample = fill_in(job, "audit.csv", 60)
    said = job.run(REPLAY + " --rulings ruled.csv")
    [audit] = job.json("summary.json")["audits"]
    assert audit["overall"]["right"] == sum(row["label"] == row["ruling"] for row in sample)
    assert sorted(audit["classes"]) == ["cat", "dog", "fox"]
    assert sum(each["sampled"] for each in audit["classes"].values()) == 60
    assert "right, by 60 random rulings" in said


def test_a_ruling_on_an_unknown_item_is_pointed_out_in_the_report_too(job):
    job.write("ruled.csv", "item,truth\ni1,cat\nI2,cat\n")
    said = job.run(REPLAY + " --rulings ruled.csv")
    for text in (said, Path("out/report.html").read_text(encoding="utf-8")):
        assert "ruled items without a label: 1" in text


@pytest.mark.parametrize("name", ["review.csv", "audit.csv"])
def test_a_sheet_that_was_filled_in_where_it_lay_is_not_overwritten(job, name):
    job.run(REPLAY)
    assert "would overwrite" in job.run(f"{REPLAY} --rulings out/{name}", status=1)


def test_votes_pay_and_soft_labels_add_up(job):
    job.run(REPLAY)
    votes, pay = job.rows("votes.csv"), job.rows("pay.csv")
    assert len(votes) == sum(int(row["labels"]) for row in pay) == 1800
    assert {vote["worker"] for vote in votes if vote["counted"] == "false"} == {"spam"}
    chances = sum(float(row["probability"]) for row in job.rows("soft_labels.csv"))
    assert chances == pytest.approx(300, abs=0.1)


def test_a_ruling_typed_in_another_case_is_of_the_known_class(job):
    job.write("ruled.csv", "item;ruling\ni1;FOX\ni2;fox \n")
    assert "warning" not in job.run(REPLAY + " --rulings ruled.csv")
    assert [r["label"] for r in job.rows("consensus.csv") if r["ruled"] == "true"] == ["fox"] * 2


def test_a_view_whose_sample_was_mostly_passed_over_has_a_range_and_no_estimate(job):
    _, *lines = Path("labels.csv").read_text().splitlines()
    job.write(
        "labels.csv",
        "item,worker,label,time,view\n" + "".join(f"{x},{view}\n" for x in lines for view in "ab"),
    )
    job.run(REPLAY)
    first, second = ([r for r in job.rows("audit.csv") if r["view"] == view] for view in "ab")
    ruled = (f"{r['item']},{r['view']},{r['label']},{r['reason']}\n" for r in (*first, second[30]))
    job.write("ruled.csv", "item,view,ruling,reason\n" + "".join(ruled))
    said = job.run(REPLAY + " --rulings ruled.csv")
    accuracies = [audit["overall"]["accuracy"] for audit in job.json("summary.json")["audits"]]
    assert accuracies == [1, None]
    assert "in b right, by 1 random ruling; 30 passed over" in said


def test_a_label_that_nobody_else_saw_is_paid_for_but_not_as_agreeing(desk):
    desk.write("labels.csv", "item,worker,label\ni,w1,a\ni,w2,a\nalone,w1,b\n")
    desk.run(REPLAY)
    assert [vote["agrees"] for vote in desk.rows("votes.csv")] == ["true", "true", ""]
    first = desk.rows("pay.csv")[0]
    assert (first["labels"], first["counted"], first["agreeing"]) == ("2", "2", "1")


def test_a_change_of_guidelines_lists_what_to_do_again(desk):
    labels = [{"item": item, "worker": w, "label": item} for item in "ab" for w in ("w1", "w2")]
    events = [*labels, {"type": "guideline", "version": "v2", "classes": ["b"]}]
    desk.write("labels.jsonl", "\n".join(map(json.dumps, events)))
    assert "v2, with 1 answer to do again" in desk.run("replay labels.jsonl --out out")
    assert [(row["item"], row["changed_in"]) for row in desk.rows("relabel.csv")] == [("b", "v2")]


def test_teams_work_and_pay_can_be_written_for_a_period(desk):
    rows = (
        f"i{day},{worker},a,{team},2026-03-0{day}\n"
        for day in (1, 2, 3)
        for worker, team in (("w1", "north"), ("w2", "north"), ("w3", "=south"))
    )
    desk.write("labels.csv", "item,worker,label,team,time\n" + "".join(rows) + "j,w1,a,north,\n")

    def labels(name, key):
        return {row[key]: int(row["labels"]) for row in desk.rows(name)}

    assert "Teams 2; see teams.csv" in desk.run(REPLAY)
    assert labels("teams.csv", "team") == {"'=south": 3, "north": 7}
    said = desk.run(REPLAY + " --since 2026-03-02 --until 2026-03-03")
    assert labels("teams.csv", "team") == {"'=south": 1, "north": 2}
    assert (
        labels("pay.csv", "worker") == labels("work.csv", "worker") == {"w1": 1, "w2": 1, "w3": 1}
    )
    assert len(desk.rows("consensus.csv")) == 4
    assert "leaves out 1 label with no time" in said
    assert "before --until" in desk.run(REPLAY + " --since 2026-03-02 --until 2026-03-02", status=1)
    assert "RFC 3339" in desk.run(REPLAY + " --since Monday", status=1)


@pytest.mark.parametrize("batch", ["", "--batch"])
def test_an_evaluation_gives_each_systems_score(desk, batch):
    made = CliRunner().invoke(app, "simulate --systems 3 --scale ordinal --items 150")
    desk.write("labels.jsonl", made.stdout)
    said = desk.run(f"replay labels.jsonl --out out {batch}")
    ranks = desk.rows("ranking.csv")
    assert [row["basis"] for row in ranks] == ["people and judge"] * 3
    assert all(float(row["low"]) < float(row["score"]) < float(row["high"]) for row in ranks)
    assert f"{ranks[0]['name']} {float(ranks[0]['score']):.2f}" in said
    assert float(desk.rows("models.csv")[0]["correlation"]) > 0
