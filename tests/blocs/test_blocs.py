"""Groups who err together are found, count as one, and are banned only once gold speaks."""

from functools import cache
from random import Random
from statistics import mode

import pytest

from streamer import Alert, Erase, Label, Override, Project, Refresh, Retract, Ruling
from tests.blocs.rings import ever_banned, gold_on, named, noisy, ringed, run, take
from tests.core.crowds import accuracy, banned, fired, resolved

RING = named("r", 6)
JUNK = (("r", 6, 1 / 3),)  # a source that is no better than chance


@cache
def _finished(**job):
    labels, truths = ringed(**job)
    project, alerts = run(labels)
    return project.snapshot(), alerts, truths


def finished(**job):
    """Return a project of its own that has taken a job, its alerts and the truths."""
    pages, alerts, truths = _finished(**job)
    return Project.restore(pages), alerts, truths


def held(project):
    return {record.worker: record.held for record in project.workers() if record.held}


@pytest.mark.parametrize("classes", [2, 3, 30])
def test_a_ring_is_found_with_no_gold_and_no_declaration(classes):
    project, _, _ = finished(classes=classes)
    (bloc,) = project.blocs()
    assert (bloc.members, bloc.origin, bloc.finding) == (RING, "found", "unknown")
    assert {r.worker for r in project.workers() if r.bloc == bloc.bloc} == set(RING)
    assert project.summary().blocs == 1


def test_several_rings_are_told_apart():
    project, alerts, _ = finished(rings=(("r", 6, 0.6), ("s", 6, 0.65)), items=900)
    assert {bloc.members for bloc in project.blocs()} == {RING, named("s", 6)}
    assert len({alert.evidence["bloc"] for alert in fired(alerts, "bloc")}) == 2


def test_the_alert_says_who_how_alike_where_and_what_would_settle_it():
    project, _, truths = finished(classes=3)
    (alert,), (bloc,) = [a for a in project.alerts() if a.kind == "bloc"], project.blocs()
    assert alert.reason.startswith("r0, r1, r2, r3, r4 and r5 often agree against the others")
    assert f"the same answer {alert.evidence['alike']:.0%} of the time" in alert.reason
    assert f"on {alert.evidence['differs']:.0%} of items" in alert.reason
    assert f"'{alert.evidence['examples'][0]['item']}'" in alert.reason
    assert "one reading of the guidelines" in alert.reason
    assert "gold answers or rulings on such items would show who is right" in alert.reason
    assert bloc.alike == pytest.approx(0.96**2, abs=0.03)
    assert bloc.differs == pytest.approx(0.4, abs=0.06)
    assert all(each.others_label == str(truths[int(each.item)]) for each in bloc.examples)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_ring_with_most_of_every_item_neither_wins_nor_gets_others_banned(seed):
    project, alerts, truths = finished(seed=seed, classes=2, overlap=5, seats=3, honest=34)
    assert accuracy(project, truths) > 0.82  # majority vote has 0.62
    assert not ever_banned(project) - set(RING)
    assert not banned(project)
    assert not fired(alerts, "drift")  # nobody has changed, only those who judge them


def test_between_refits_a_bloc_is_one_voice_in_the_answer_the_confidence_and_the_stop():
    project, _, _ = finished(classes=3)
    refits = project.refits
    take(project, [Label("alone", "r0", 0), *(Label("all", name, 0) for name in RING)])
    take(project, [Label("split", name, 0) for name in RING])
    take(project, [Label("split", name, 1) for name in ("h0", "h1")])
    take(project, [Label("honest", name, 0) for name in named("h", 6)])
    assert project.refits == refits
    assert project.item("split").label == "1"
    assert project.item("all").confidence == pytest.approx(
        project.item("alone").confidence, abs=0.1
    )
    assert (project.item("all").status, project.item("honest").status) == ("open", "settled")


def test_the_items_that_divide_a_bloc_from_the_rest_lead_the_review():
    project, _, _ = finished(classes=3)
    for row in project.review(10):
        votes = list(project.votes(row.item))
        inside = {vote.label for vote in votes if vote.worker in RING}
        others = mode(vote.label for vote in votes if vote.worker not in RING)
        assert row.doubt == "blocs"
        assert inside - {others}


def test_members_are_held_until_gold_speaks_and_an_earlier_ban_is_lifted():
    project, alerts, _ = finished(seed=3, rings=JUNK)
    assert held(project) == dict.fromkeys(RING, "bloc")
    assert not banned(project)
    early = ever_banned(project)
    assert early
    for name in early:
        assert [step.action for step in project.worker(name).history][:2] == ["ban", "unban"]
        assert all(vote.counted for vote in project.votes(worker=name))
    assert {alert.worker for alert in resolved(alerts, "spam")} >= early


@pytest.mark.parametrize("known", ["gold", "rulings"])
def test_known_answers_that_show_a_bloc_poor_bring_the_usual_tests(known):
    project, _, truths = finished(seed=3, rings=JUNK)
    rulings = [Ruling(row.item, truths[int(row.item)], by="expert") for row in project.review(15)]
    alerts = take(project, rulings if known == "rulings" else gold_on(truths, range(30)))
    assert project.blocs()[0].finding == "poor"
    assert "faces the usual tests" in fired(alerts, "bloc")[-1].reason
    assert banned(project) == set(RING)


def test_a_poor_bloc_that_passes_the_usual_tests_is_not_banned():
    labels, truths = ringed(rings=(("r", 6, 0.78),))
    project, _ = run([*labels, *gold_on(truths, range(150))])
    assert [(bloc.members, bloc.finding) for bloc in project.blocs()] == [(RING, "poor")]
    assert not ever_banned(project)


def test_gold_can_show_that_the_larger_side_is_the_bloc():
    labels, truths = ringed(rings=(("r", 14, 0.55),), honest=8, overlap=7, items=300)
    project, _ = run(labels)
    assert not banned(project)
    take(project, [*gold_on(truths, range(80)), Refresh()])
    assert [(b.members, b.finding) for b in project.blocs()] == [(named("r", 14), "poor")]
    assert not banned(project) & set(named("h", 8))
    assert accuracy(project, truths) > 0.88


def test_a_floor_on_gold_still_bans_a_member():
    labels, truths = ringed(seed=3, rings=JUNK)
    project, _ = run([*gold_on(truths, range(0, 600, 3)), *labels], bans={"accuracy_floor": 0.65})
    assert banned(project) == set(RING)


def test_a_bloc_outlasts_a_persons_ban_so_that_it_can_be_undone():
    project, _, _ = finished(classes=3)
    before = [row.label for row in project.consensus()]
    take(project, [*(Override(name, "ban", "lead", "copying") for name in RING), Refresh()])
    assert banned(project) == set(RING)
    assert project.blocs()[0].members == RING
    take(project, [*(Override(name, "unban", "lead", "a mistake") for name in RING), Refresh()])
    after = [row.label for row in project.consensus()]
    assert sum(a != b for a, b in zip(before, after, strict=True)) <= 3


def test_a_trusted_bloc_is_not_banned_and_still_counts_as_one():
    project, _, truths = finished(seed=3, rings=JUNK)
    take(project, [Override(name, "trust", "lead", "our own staff") for name in RING])
    take(project, [*gold_on(truths, range(60)), Refresh()])
    assert not banned(project)
    assert project.blocs()[0].members == RING


def test_a_declared_group_is_one_source_from_its_first_label_and_raises_no_alert():
    project, alerts = run([Label("a", name, "x", worker_group="vendor") for name in RING])
    assert [(b.bloc, b.origin, b.members) for b in project.blocs()] == [
        ("vendor", "declared", RING)
    ]
    assert project.item("a").status == "open"
    assert not alerts


def test_the_alert_resolves_when_the_shared_labels_are_gone():
    labels, truths = ringed(items=300)
    (project, _), random = run(labels), Random(1)
    gone = [Retract(item=each.item, worker=each.worker) for each in labels if each.worker in RING]
    honest = [
        Label(item, name, noisy(random, truths[item], 0.85, 3))
        for item in range(300)
        for name in random.sample(RING, 2)
    ]
    alerts = take(project, [*gone, *honest, Refresh()])
    assert not project.blocs()
    assert resolved(alerts, "bloc")[-1].reason == "They count as independent workers again."


def independent(seed, trouble):
    random, labels = Random(seed), []
    low = 0.4 if trouble == "uneven skills" else 0.75
    skills = [random.uniform(low, 0.98) for _ in range(24)]
    for item in range(700):
        team, truth, hard = range(24), random.randrange(3), False
        if trouble == "hard items":
            hard = random.random() < 0.3
        elif trouble == "separate batches" and item % 10:  # and one item in ten for everyone
            half = item % 2
            team, hard = range(12 * half, 12 * half + 12), half and random.random() < 0.4
            truth = noisy(random, half, 0.7, 3)
        for worker in random.sample(team, 5):
            right = skills[worker] - 0.4 * hard
            labels.append(Label(item, f"w{worker}", noisy(random, truth, right, 3)))
    return labels


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("trouble", ["uneven skills", "hard items", "separate batches"])
def test_an_independent_crowd_never_raises_the_alert(trouble, seed):
    assert not fired(run(independent(seed, trouble))[1], "bloc")


def test_a_restart_at_any_point_changes_nothing():
    labels, truths = ringed(seed=3, rings=JUNK, items=200)
    events = [*labels, *gold_on(truths, range(30)), Refresh()]
    whole, project, outputs = Project(), Project(), []
    for start in range(0, len(events), 137):
        outputs += take(project, events[start : start + 137])
        project = Project.restore(project.snapshot())
    assert outputs == take(whole, events)
    assert project.blocs() == whole.blocs() != []


def test_a_rebuild_finds_the_bloc_again_and_keeps_its_alert_and_its_holds():
    project, _, _ = finished(seed=3, rings=JUNK)
    rebuilt = Project.restore(project.snapshot(), rebuild=True)
    assert not [each for each in rebuilt.apply(Refresh()) if type(each) is Alert]
    assert [(b.bloc, b.members) for b in rebuilt.blocs()] == [("bloc-1", RING)]
    assert held(rebuilt) == held(project)


def test_an_erased_member_is_named_nowhere_and_the_rest_keep_an_alert():
    labels, _ = ringed(items=200)
    name = "the erased one"
    project, _ = run([Label(e.item, e.worker.replace("r0", name), e.label) for e in labels])
    assert name in project.blocs()[0].members
    outputs = take(project, [Erase(name)])
    assert project.blocs()[0].members == RING[1:]
    assert [a.evidence["members"] for a in project.alerts() if a.kind == "bloc"] == [[*RING[1:]]]
    assert name not in repr([each for each in outputs if type(each) is Alert])
    assert name not in repr(Project.restore(project.snapshot()).alerts())
    assert not any(name.encode() in page for page in project.snapshot().values())
    take(project, [Erase(each) for each in RING[2:]])
    assert not project.blocs()
    assert project.worker("r1").bloc is None
