import json
import subprocess
import sys
from collections import Counter
from statistics import fmean

import pytest
from typer.testing import CliRunner

from streamer import Gold, Label
from streamer.cli.main import app
from streamer.core.api.shapes import parse_objects
from streamer.simulate.crowd import simulate


def run(command, stdin=None, status=0):
    result = CliRunner().invoke(app, command.split(), input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.mark.parametrize("scale", ["nominal", "ordinal", "numeric"])
def test_its_output_replays_on_the_scale_that_it_names(tmp_path, scale):
    events = run(f"simulate --items 200 --workers 10 --gold 0.1 --scale {scale} --project p")
    run(f"replay - --out {tmp_path}", stdin=events)
    summary = json.loads((tmp_path / "summary.json").read_text())
    project = summary["project"]
    assert (summary["labels_used"], summary["rejected"], summary["warnings"]) == (1000, 0, [])
    assert (project["project"], project["views"][""]["scale"]) == ("p", scale)
    assert project["gold_items"] == events.count('"type":"gold"') > 0
    assert project["workers"]["banned"] > 0


def test_the_seed_decides_the_crowd():
    first, again, other = (run(f"simulate --items 20 --seed {seed}") for seed in (1, 1, 2))
    assert first == again != other


def test_a_name_that_the_service_would_refuse_is_refused_here():
    assert "limit" in run(f"simulate --project {'x' * 300}", status=1)


def test_a_paced_crowd_prints_as_it_goes_and_ends_quietly_when_the_reader_leaves():
    command = [sys.executable, "-m", "streamer", "simulate", "--rate", "5", "--gold", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as crowd:
        first, second = (json.loads(crowd.stdout.readline()) for _ in range(2))
        crowd.stdout.close()
        assert crowd.stderr.read() == b""
    assert second["time"] - first["time"] == pytest.approx(0.2, abs=1e-3)


def test_each_kind_of_worker_answers_as_its_name_says():
    crowd = simulate(1, items=2_000, gold_share=0.05)
    answers = {name: [] for name in crowd.kinds}
    for event in crowd.events:
        if isinstance(event, Label):
            answers[event.worker].append((event.label, event.label == crowd.truth[event.item, ""]))
        elif isinstance(event, Gold):
            assert event.label == crowd.truth[event.item, ""]
    assert Counter(crowd.kinds.values())["honest"] == 28
    for name, kind in crowd.kinds.items():
        labels, right = zip(*answers[name], strict=True)
        early, late = sum(right[:50]) / 50, sum(right[-100:]) / 100
        assert (early > 0.5) == (kind in ("honest", "biased", "sleeper"))
        assert (late > 0.45) == (kind in ("honest", "biased"))
        assert (labels[4:] == labels[:-4]) == (kind in ("constant", "cycle"))


@pytest.mark.parametrize("scale", ["tags", "spans", "boxes"])
def test_honest_workers_mark_about_as_many_objects_as_there_are(scale):
    crowd = simulate(1, items=300, scale=scale)
    gaps = {kind: [] for kind in crowd.kinds.values()}
    for event in crowd.events[1:]:
        given, truth = (parse_objects(scale, x) for x in (event.label, crowd.truth[event.item, ""]))
        gaps[crowd.kinds[event.worker]].append(abs(len(given) - len(truth)))
        assert crowd.kinds[event.worker] != "constant" or given == []
    assert fmean(gaps["honest"]) < 0.5 < 1 < fmean(gaps["random"])


def test_a_pair_is_shown_either_way_round_and_biased_workers_favour_the_left():
    crowd = simulate(1, items=600, scale="pair")
    chose_left, shown = {kind: [] for kind in crowd.kinds.values()}, {}
    for event in crowd.events[1:]:
        assert crowd.truth[event.item, ""] in (event.left, event.right)
        chose_left[crowd.kinds[event.worker]].append(event.label == event.left)
        shown.setdefault(event.item, set()).add((event.left, event.right))
    assert Counter(map(len, shown.values())).most_common(1)[0][0] == 2
    assert 0.45 < fmean(chose_left["honest"]) < 0.55 < 0.7 < fmean(chose_left["biased"])


@pytest.mark.parametrize("scale", ["", "--scale pair", "--scale ranking"])
def test_an_evaluation_replays_into_a_ranking_and_a_report_on_its_judge(tmp_path, scale):
    run(f"replay - --out {tmp_path}", stdin=run(f"simulate --systems 3 --items 120 {scale}"))
    assert (tmp_path / "ranking.csv").read_text().splitlines()[1].startswith("system-1,")
    assert (tmp_path / "models.csv").read_text().splitlines()[1].startswith("judge,")
    assert (tmp_path / "preferences.jsonl").exists() == bool(scale)


def test_an_evaluation_refuses_a_scale_without_scores():
    assert "not boxes" in run("simulate --systems 3 --scale boxes", status=1)
