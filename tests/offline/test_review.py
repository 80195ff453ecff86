"""An expert's round trip through the files of a replay."""

import csv
from pathlib import Path

import pytest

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
