"""A reviewer's random checks test the workers, and doubtful picks never do."""

from random import Random
from statistics import mean

import pytest

from streamer import BadEvent, Erase, Label, Project, Refresh, Reject, Ruling
from tests.reviewing.jobs import CLASSES, answer, banned, check, restarted, run, single_job

CROWD = {f"good{n}": 0.95 - 0.02 * n for n in range(8)} | {"spammer": 0.2}


def checked_job(share=0.3, views=("",), **how):
    labels, truth = single_job(1, CROWD, 1_500, views)
    random, events = Random(2), []
    for label in labels:
        events += [label, *[check(label, truth, **how)] * (random.random() < share)]
    return labels, truth, events


@pytest.mark.parametrize("fix", [True, False], ids=["fixed", "rejected"])
@pytest.mark.parametrize("views", [("",), ("a", "b")], ids=["one view", "two views"])
def test_random_checks_ban_the_spammer_and_measure_everyone(fix, views):
    project = run(*checked_job(fix=fix, views=views)[2])
    assert banned(project) == {"spammer"}
    for each in (project, restarted(project, rebuild=True)):
        errors = [abs(each.worker(name).accuracy - true) for name, true in CROWD.items()]
        assert mean(errors) < 0.06
    assert project.summary().gold_items == project.summary().gold_labels == 0
    assert project.gold_for("good0") is None


@pytest.mark.parametrize("fix", [True, False], ids=["fixed", "rejected"])
def test_a_reviewer_who_sends_only_the_mistakes_bans_nobody(fix):
    labels, truth = single_job(1, CROWD, 1_500)
    wrong = [each for each in labels if each.label != truth[each.item, ""]]
    project = run(*labels, *(check(each, truth, fix=fix, random=False) for each in wrong))
    assert not banned(project) and not project.audit()
    assert all(each.risk == each.gold_wrong == 0 for each in project.workers())


def test_confidence_in_single_labels_is_honest_and_mistakes_lead_the_queue():
    _, truth, events = checked_job()
    project = run(*events, bans={"shadow": True})
    rows = [row for row in project.consensus() if not row.ruled]
    is_right = {row.item: row.label == truth[row.item, ""] for row in rows}
    assert mean(row.confidence for row in rows) == pytest.approx(mean(is_right.values()), abs=0.04)
    assert mean(is_right[each.item] for each in project.review(100)) < 0.35


@pytest.mark.parametrize("fix", [True, False], ids=["fixed", "rejected"])
def test_a_users_own_sample_is_an_audit(fix):
    _, truth, events = checked_job(fix=fix)
    project = run(*events)
    delivered = mean(row.label == truth[row.item, ""] for row in project.consensus())
    (audit,) = project.audit()
    assert audit.passed_over == 0 and audit.overall.items == 1_500 and audit.overall.with_open
    assert audit.overall.low <= delivered <= audit.overall.high < audit.overall.low + 0.1


def agreed_job(items=60):
    return [Label(str(n), f"w{w}", CLASSES[n % 5]) for n in range(items) for w in range(4)]


def test_changing_an_audited_ruling_keeps_it_in_the_audit():
    project = run(*agreed_job())
    first, second = project.audit_sample(2)
    for each in (first, second):
        project.apply(Ruling(each.item, each.label, by="a", random=True, drawn=True))
    other = next(name for name in CLASSES if name != first.label)
    project.apply(Ruling(first.item, other, by="b", reason="looked again"))
    (audit,) = project.audit()
    assert (audit.overall.sampled, audit.overall.right) == (2, 1)


def test_an_item_that_another_expert_holds_is_not_passed_over():
    project = run(*agreed_job())
    held, skipped, ruled = project.audit_sample(3)
    project.apply(Ruling(ruled.item, ruled.label, drawn=True))
    assert project.audit()[0].passed_over == 2
    assert project.audit(lambda item, view: item == held.item)[0].passed_over == 1
    assert project.audit(lambda item, view: item in (held.item, skipped.item))[0].passed_over == 0


def test_a_rejected_label_stops_counting_and_reopens_its_item_until_another_comes():
    project = run(*agreed_job())
    before = project.item("7")
    project.apply_many([Reject("7", "w1", by="qa", reason="blurred"), Refresh()])
    for each in (project, restarted(project), restarted(project, rebuild=True)):
        assert each.item("7").status == "open" and each.needs_labels("7")
        vote = next(each.votes("7", worker="w1"))
        assert (vote.counted, vote.agrees, vote.weight) == (False, False, 0)
        assert each.detail("7").rejections[0].reason == "blurred"
    again = restarted(project)
    again.apply(Label("7", "newcomer", before.label))
    assert again.item("7").status == "settled"
    project.apply(Reject("7", "w1", by="qa", withdraw=True))
    assert project.item("7").status == "settled" and not list(project.rejections())


def test_answering_again_clears_the_rejection_but_not_the_failed_check():
    project = run(*agreed_job(), Label("x", "w1", "cat"), Reject("x", "w1", random=True))
    project.apply_many([Label("x", "w1", "dog"), Refresh()])
    assert next(project.votes("x")).counted and project.item("x").label == "dog"
    assert project.worker("w1").gold_wrong == project.summary().checks == 1


def test_a_rejection_needs_a_label_and_is_erased_with_its_worker():
    project = run(*agreed_job(), Reject("7", "w1", reason="w1 was careless", random=True))
    with pytest.raises(BadEvent, match="'w9' has no label on item '7'"):
        project.apply(Reject("7", "w9"))
    project.apply(Erase("w1"))
    assert project.item("7").status == "settled"
    assert not any(b"careless" in page for page in project.snapshot().values())


def test_a_label_that_nobody_else_saw_neither_agrees_nor_differs():
    model = Label("x", "prompt", "cat", worker_kind="model")
    project = run(*agreed_job(), Label("x", "w1", "cat"), model)
    assert next(project.votes("x", worker="w1")).agrees is None
    assert next(project.votes("7", worker="w1")).agrees is True
    project.apply(Ruling("x", "dog"))
    assert next(project.votes("x", worker="w1")).agrees is False


def test_one_label_from_a_proven_worker_finishes_an_item():
    crowd = {f"w{n}": 0.95 - 0.01 * n for n in range(10)} | {"sloppy": 0.5}
    project, random, truth = Project(policy={"stopping": {"overlap_share": 0.1}}), Random(3), {}
    for item in map(str, range(2_000)):
        truth[item] = random.choice(CLASSES)
        for worker in random.sample(sorted(crowd), 6):
            if project.needs_labels(item) and not project.is_banned(worker):
                project.apply(Label(item, worker, answer(random, truth[item], crowd[worker])))
    rows = list(project.consensus())
    single = [row for row in rows if row.labels == 1]
    assert 0.6 < len(single) / len(rows) < 0.9 and project.labels < 1.5 * len(rows)
    finished = [row for row in single if row.status == "settled"]
    assert not [row for row in finished[200:] if next(project.votes(row.item)).worker == "sloppy"]
    right = mean(row.label == truth[row.item] for row in single)
    assert mean(row.confidence for row in single) == pytest.approx(right, abs=0.03)


def test_a_job_that_has_had_its_overlap_is_finished():
    crowd, random = {f"w{n}": 0.92 for n in range(10)}, Random(4)
    labels, truth = single_job(4, crowd, 3_000)
    events = []
    for label in labels:
        other = random.choice(sorted({*crowd} - {label.worker}))
        second = Label(label.item, other, answer(random, truth[label.item, ""], 0.92))
        events += [label, *[second] * (random.random() < 0.1)]
    assert run(*events).summary().items["open"] > 2_000
    assert run(*events, stopping={"overlap_share": 0.1}).summary().items["open"] < 150
