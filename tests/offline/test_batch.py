from pathlib import Path

import pytest

from streamer import Policy
from streamer.formats.reading import Options
from streamer.offline.feed import open_feed
from streamer.offline.replay import Replay

LIVE, BATCH = "replay labels.csv --out out", "replay labels.csv --out out --batch"


def test_a_batch_gives_the_live_consensus_and_no_verdicts(job):
    job.run(LIVE + " --gold gold.csv")
    live, workers = job.rows("consensus.csv"), {r["worker"]: r for r in job.rows("workers.csv")}
    job.run(BATCH + " --gold gold.csv --truth truth.csv")
    assert sorted(path.name for path in Path("out").iterdir()) == [
        *("alerts.jsonl", "consensus.csv", "rejected.csv", "summary.json", "workers.csv")
    ]
    assert job.alerts() == []
    rows = job.rows("consensus.csv")
    assert [(r["item"], r["labels"], r["gold"]) for r in rows] == [
        (r["item"], r["labels"], r["gold"]) for r in live
    ]
    assert sum(a["label"] != b["label"] for a, b in zip(rows, live, strict=True)) <= 1
    assert job.json("summary.json")["scores"]["streamer"]["accuracy"] > 0.97
    for row in job.rows("workers.csv"):
        own, is_spammer = workers[row["worker"]], row["worker"] == "spam"
        assert float(row["accuracy"]) == pytest.approx(float(own["accuracy"]), abs=0.02)
        assert (row["gold_right"], row["labels"]) == (own["gold_right"], own["labels"])
        assert (row["status"], row["banned_at"]) == ("watch" if is_spammer else "ok", "")
        assert row["reason"].startswith("Left out") == is_spammer


def test_edits_skips_retractions_and_rulings_mean_what_they_do_live(desk):
    lines = [f'{{"item": {n % 9}, "worker": "w{n // 9}", "label": {n % 9 % 2}}}' for n in range(36)]
    lines += [
        '{"item": 0, "worker": "w0", "label": 1}',
        '{"item": 1, "worker": "x", "label": null}',
    ]
    lines += ['{"type": "retract", "item": 2}', '{"type": "erase", "worker": "w3"}']
    desk.write("labels.csv", "\n".join(lines))
    desk.write("rulings.csv", "item,truth\n4,1\n")
    found = []
    for command in (LIVE, BATCH):
        desk.run(command + " --rulings rulings.csv")
        rows = desk.rows("consensus.csv")
        found.append([[row[name] for name in ("item", "label", "labels", "ruled")] for row in rows])
    assert found[0] == found[1]
    assert len(found[1]) == 8
    assert ["4", "1", "3", "true"] in found[1]


@pytest.mark.parametrize("scale", ["ordinal", "numeric", "tags", "spans", "boxes", "pair"])
def test_every_scale_runs_as_a_batch(desk, scale):
    answers = {
        "tags": ['["a", "b"]', '["c"]'],
        "spans": ['[{"start": 0, "end": 5}]', "[]"],
        "boxes": ['[{"x": 0, "y": 0, "width": 5, "height": 5}]', "[]"],
        "pair": ['"a", "left": "a", "right": "b"', '"c", "left": "a", "right": "c"'],
    }.get(scale, ["1", "4"])
    labels = ((n // 4, n % 4, answers[n // 4 % 2]) for n in range(48))
    desk.write(
        "l.jsonl", "\n".join(f'{{"item": {i}, "worker": {w}, "label": {x}}}' for i, w, x in labels)
    )
    found = []
    for batch in (False, True):
        with open_feed("l.jsonl", Options(policy=Policy(scale=scale))) as feed:
            found.append([row.label for row in Replay(feed, batch=batch).project.consensus()])
    assert found[0] == found[1]
    assert len(set(found[1])) == 2


def test_a_batch_cannot_obey(job):
    assert "cannot go with --batch" in job.run(BATCH + " --obey", status=1)


def test_a_large_batch_is_screened_on_its_latest_votes_and_still_fits_them_all(job, monkeypatch):
    monkeypatch.setattr("streamer.core.steps.catching_up.KEPT", 600)
    job.run(BATCH + " --truth truth.csv")
    assert job.json("summary.json")["scores"]["streamer"]["accuracy"] > 0.97
    workers = job.rows("workers.csv")
    assert all(row["scored"] == row["labels"] for row in workers)
    assert [row["worker"] for row in workers if row["reason"]] == ["spam"]
