"""With `subjective` there is no true answer: the engine reports what people think."""

from random import Random
from statistics import fmean, multimode

import pytest

from streamer import Gold, Label, Project, Refresh, SetPolicy
from tests.blocs.rings import named, ringed
from tests.core.crowds import banned, classes, collect, fired, honest, resolved
from tests.opinions.raters import blind, grader, rate, replayed
from tests.opinions.test_shares import votes_by_item

RATERS = {f"r{n}": grader(offset, 1.0, 4) for n, offset in enumerate((0, 0, 0, 0, 1.2, 1.2, -1.2))}
POLICY = {"scale": "ordinal", "subjective": True}


@pytest.fixture(scope="module")
def labels():
    return rate(RATERS, items=500, noise=0.6)[0]


def test_the_consensus_is_what_most_say_live_and_after_a_refit(labels):
    project, votes = Project(policy=POLICY), votes_by_item(labels)
    for events in (labels[:15], labels[15:], [Refresh()]):
        project.apply_many(events)
        for row in project.consensus():
            assert row.label in multimode(votes[row.item])
            assert row.status != "disputed"
    row = project.item(0)
    assert row.confidence == pytest.approx(project.shares(0)[row.label], abs=0.01)
    assert project.chances(0) == pytest.approx(project.shares(0), abs=0.01)


def test_a_leaning_is_described_and_a_spammer_is_still_banned():
    labels, _ = rate(RATERS | {"blind": blind(Random(2), RATERS["r0"])}, items=500, noise=0.6)
    project, alerts = replayed(labels, **POLICY)
    assert banned(project) == {"blind"}
    assert not fired(alerts, "bias")
    record = project.worker("r4")
    assert record.status == "ok"
    assert record.views[""].bias.endswith("steps higher than others")


def test_a_job_that_looks_subjective_is_named_once_and_the_setting_takes_effect(labels):
    project, alerts = replayed(labels, scale="ordinal")
    [alert] = fired(alerts, "subjective")
    assert "subjective = true" in alert.reason
    assert project.worker("r4").status == "biased"
    assert resolved(project.apply(SetPolicy(POLICY)), "subjective")
    assert project.worker("r4").status == "ok"
    votes = votes_by_item(labels)
    assert all(row.label in multimode(votes[row.item]) for row in project.consensus())

    project = Project.restore(project.snapshot())
    assert not fired(project.apply(SetPolicy({"scale": "ordinal"})), "subjective")
    assert project.worker("r4").status == "biased"


def test_a_job_with_gold_or_plain_mistakes_is_not_called_subjective(labels):
    random = Random(1)
    mistaken = collect(random, honest(random, accuracy=0.75), classes(random, 500))
    assert not fired(replayed(mistaken)[1], "subjective")
    assert not fired(replayed([Gold(0, 2), *labels], scale="ordinal")[1], "subjective")


def test_a_bloc_is_a_viewpoint_and_keeps_its_votes():
    labels, _ = ringed(seats=4)
    project, alerts = replayed(labels, subjective=True)
    bloc = next(each for each in project.blocs() if "r0" in each.members)
    assert bloc.members == named("r", 6)
    assert "viewpoint" in bloc.reason
    assert not fired(alerts, "bloc")
    assert not banned(project)
    votes = votes_by_item(labels)
    assert all(row.label in multimode(votes[row.item]) for row in project.consensus())
    assert "count as" not in project.detail(0).why


def test_the_items_that_divide_people_get_more_labels_and_head_the_queue():
    random, project = Random(1), Project(policy={"subjective": True})
    chances = [random.choice((0.02, 0.5, 0.98)) for _ in range(300)]
    for turn in range(14):
        wanted = [item for item in range(300) if project.needs_labels(item)]
        given = [Label(i, (turn + i) % 20, random.random() < chances[i]) for i in wanted]
        project.apply_many([*given, Refresh()])
    assert project.summary().items["settled"] == 300
    took = {
        p: fmean(project.item(i).labels for i in range(300) if chances[i] == p) for p in chances
    }
    assert took[0.5] > 1.5 * max(took[0.02], took[0.98])
    assert fmean(chances[int(row.item)] == 0.5 for row in project.review(30)) > 0.9


def test_only_the_subjective_view_is_treated_so(labels):
    both = [Label(v.item, v.worker, v.label, view) for v in labels for view in ("taste", "fact")]
    project, alerts = replayed(both, scale="ordinal", views={"taste": {"subjective": True}})
    assert {alert.view for alert in fired(alerts, "bias")} == {"fact"}
    assert [view.subjective for view in project.summary().views.values()] == [True, False]
