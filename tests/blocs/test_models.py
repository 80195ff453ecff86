"""Models label beside people: they never judge them, and are measured against them."""

import re
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from streamer import Erase, Label, Override, Project, Refresh, SetPolicy
from streamer.core.api.policy import parse_policy
from tests.blocs.rings import ever_banned, gold_on, named, noisy, run, take, with_models
from tests.core.crowds import accuracy, banned, fired


def people(labels):
    return [each for each in labels if each.worker_kind != "model"]


@pytest.mark.parametrize("model", [0.34, 0.75])
def test_five_prompts_neither_outvote_three_people_nor_change_their_records(model):
    labels, truths = with_models(model=model)
    (alone, _), (mixed, _) = run(people(labels)), run(labels)
    assert accuracy(mixed, truths) >= accuracy(alone, truths) - 0.01
    assert not ever_banned(mixed)
    for name in named("p", 3):
        assert mixed.worker(name).accuracy == pytest.approx(alone.worker(name).accuracy, abs=0.01)


def test_a_person_with_only_models_beside_them_is_not_judged_and_keeps_the_answer():
    labels, _ = with_models(people=(0.9,), model=0.34, items=200)
    project, _ = run(labels)
    assert (project.worker("p0").scored, project.worker("p0").risk) == (0, 0)
    assert all(project.item(each.item).label == each.label for each in people(labels))


def test_a_model_that_guesses_is_flagged_and_only_a_person_bans_it():
    labels, truths = with_models(model=0.34, prompts=1, items=200)
    project, alerts = run([*gold_on(truths, range(60)), *labels], bans={"accuracy_floor": 0.6})
    record = project.worker("m0")
    assert (record.status, record.held, record.banned_at) == ("watch", "model", None)
    assert "only a person may ban a model" in fired(alerts, "gold_failed")[0].reason
    take(project, [Override("m0", "ban", "lead", "a broken prompt")])
    assert banned(project) == {"m0"}


def test_an_item_that_only_models_have_labelled_says_so_and_stays_open():
    project, _ = run(with_models(items=100)[0])
    take(project, [Label("new", name, 1) for name in named("m", 5)])
    assert (project.item("new").models_only, project.item("new").status) == (True, "open")
    assert "Only models have labelled it." in project.detail("new").why
    take(project, [Label("new", "p0", 1)])
    assert not project.item("new").models_only


@pytest.mark.parametrize("late", [False, True])
def test_the_policy_can_say_who_is_a_model(late):
    labels, truths = with_models(items=300)
    plain = [Label(each.item, each.worker, each.label) for each in labels]
    roles = {name: {"kind": "model", "group": "llm"} for name in named("m", 5)}
    policy = SetPolicy(parse_policy({"workers": roles}))
    project, _ = run([*plain, policy] if late else [policy, *plain])
    assert [(r.worker, r.group) for r in project.models()] == [(m, "llm") for m in named("m", 5)]
    assert [bloc.bloc for bloc in project.blocs()] == ["models"]
    assert accuracy(project, truths) > 0.93
    assert not banned(project)


@pytest.mark.parametrize(("right", "stand_in"), [(0.6, "no"), (0.95, "yes")])
def test_a_report_gives_the_accuracy_and_whether_the_model_can_stand_in(right, stand_in):
    labels, truths = with_models(people=(0.88,) * 5, model=right, prompts=1)
    (report,) = run(labels)[0].models()
    true = sum(e.label == str(truths[int(e.item)]) for e in labels if e.worker == "m0") / 500
    assert report.accuracy_low < true < report.accuracy_high < report.accuracy_low + 0.1
    assert report.stand_in == stand_in
    assert (report.model_agreement > report.person_agreement) == (stand_in == "yes")
    assert sum(sum(row.values()) for row in report.confusion.values()) == report.compared


def test_a_report_shows_what_the_model_confuses_and_admits_too_few_items():
    labels = [Label(item, name, item % 3) for item in range(12) for name in named("p", 3)]
    labels += [Label(item, "m", min(item % 3, 1), worker_kind="model") for item in range(12)]
    (report,) = run(labels)[0].models()
    assert report.confusion == {"0": {"0": 4}, "1": {"1": 4}, "2": {"1": 4}}
    assert (report.accuracy, report.stand_in) == (0.6667, "unknown")


@pytest.mark.parametrize("pasting", [(0,), (0, 1, 2)])
def test_people_who_paste_from_a_model_are_named_and_not_banned(pasting):
    labels, _ = with_models(people=(0.87,) * 7, model=0.8, prompts=1, pasting=pasting)
    project, alerts = run(labels)
    names = {f"p{n}" for n in pasting}
    assert {alert.worker for alert in fired(alerts, "copies_model")} == names
    assert {each.worker for each in project.models()[0].copiers} == names
    assert not ever_banned(project)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_hard_items_and_careless_people_do_not_pass_for_pasting(seed):
    random, labels = Random(seed), []
    for item in range(500):
        truth = random.randrange(2)
        lure = 0.45 * (random.random() < 0.25)
        labels.append(Label(item, "m", noisy(random, truth, 0.9 - lure, 2), worker_kind="model"))
        for n, right in enumerate((0.95, 0.9, 0.9, 0.85, 0.8, 0.6)):
            labels.append(Label(item, f"p{n}", noisy(random, truth, max(right - lure, 0.4), 2)))
    assert not fired(run(labels)[1], "copies_model")


@pytest.mark.parametrize("rebuild", [False, True])
def test_reports_and_alerts_survive_a_restart(rebuild):
    project, _ = run(with_models(people=(0.87,) * 6, prompts=2, items=200, pasting=(0,))[0])
    restored = Project.restore(project.snapshot(), rebuild=rebuild)
    take(restored, [Refresh()])
    assert restored.models() == project.models()
    assert restored.alerts() == project.alerts() != []


@pytest.mark.parametrize("name", ["p0", "m0"])
def test_an_erased_person_or_model_leaves_no_alert_or_report(name):
    project, _ = run(with_models(people=(0.87,) * 6, prompts=1, items=200, pasting=(0,))[0])
    take(project, [Erase(name), Refresh()])
    assert name not in repr([project.alerts(), project.models(), project.blocs()])


def test_the_example_in_the_docs_prints_what_it_says():
    page = (Path(__file__).parents[2] / "docs" / "models.md").read_text()
    code, printed = re.findall(r"```(?:python|text)\n(.*?)```", page, re.DOTALL)
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert ran.stdout == printed
