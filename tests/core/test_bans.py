from random import Random

import pytest

from streamer import Erase, Label, Override, Project, Refresh, SetPolicy
from tests.core.crowds import (
    accuracy,
    banned,
    classes,
    coin,
    collect,
    feed,
    fired,
    guesser,
    honest,
    resolved,
    run,
    spammed,
    turning,
)


def decide(worker, action):
    return Override(worker, action, "reviewer", "looked at the work")


@pytest.mark.parametrize("weights", [(1, 1), (4, 1), (1, 1, 1, 1)])
def test_each_kind_of_spammer_is_banned_and_named(weights):
    random, size = Random(1), len(weights)
    spammers = {
        "random": guesser(random, size),
        "constant": lambda truth, given: 0,
        "cycle": lambda truth, given: given % size,
        "sleeper": turning(coin(random, 0.9, size), guesser(random, size), 100),
    }
    crowd = honest(random, 16, classes=size) | spammers
    project, outputs = run(collect(random, crowd, classes(random, 1_100, weights)))
    assert banned(project) == set(spammers)
    assert project.worker("sleeper").banned_at > 100
    kinds = {alert.worker: alert.evidence["kind"] for alert in fired(outputs, "spam")}
    assert kinds["constant"] == kinds["cycle"] == "uniform"
    assert kinds["random"] != "uniform"


def test_an_alert_gives_counts_and_examples_that_can_be_checked():
    labels, _ = spammed()
    project, outputs = run(labels)
    [alert] = fired(outputs, "spam")
    evidence, said = alert.evidence, {(v.item, v.worker): v.label for v in labels}
    assert f"{evidence['agreed']} of the last {evidence['judged']} " in alert.reason
    assert evidence["odds"] >= evidence["odds_needed"] == 100
    assert len(evidence["examples"]) == 5
    for example in evidence["examples"]:
        assert said[example["item"], "s0"] == example["label"] != example["expected"]
    assert repr(evidence["examples"][-1]["item"]) in alert.reason
    assert "See" not in project.worker("s0").reason
    assert project.worker("s0").history[0].evidence["examples"] == evidence["examples"]


def test_a_ban_withdraws_votes_and_reopens_items_and_an_unban_restores_them():
    random = Random(1)
    project, _ = run(collect(random, honest(random, accuracy=0.97), classes(random, 200)))
    feed(project, [Label("pair", "h0", 1), Label("pair", "h1", 1), Label("alone", "h0", 1)])
    before = project.item("pair")
    assert before.status == "settled"

    outputs = project.apply(decide("h0", "ban"))
    after = project.item("pair")
    assert (after.status, after.labels, after.needs) == ("open", 2, 1)
    assert after in outputs
    assert project.item("alone").label == "1"
    assert project.item("alone").confidence < 0.6
    assert project.summary().plan.labels >= 3

    assert before in project.apply(decide("h0", "unban"))


def test_an_unban_does_not_ban_again_on_old_evidence_but_does_on_new():
    labels, _ = spammed(items=600)
    project, _ = run(labels[:1_500])
    assert resolved(project.apply(decide("s0", "unban")), "spam")
    project.apply(Refresh())
    assert not project.is_banned("s0")
    feed(project, labels[1_500:])
    history = project.worker("s0").history
    assert [(each.action, each.by) for each in history] == [
        ("ban", "streamer"),
        ("unban", "reviewer"),
        ("ban", "streamer"),
    ]
    assert history[2].evidence["judged"] <= history[2].labels - history[1].labels
    assert project.worker("s0").banned_at == history[0].labels


def test_a_trusted_worker_is_never_banned():
    project, outputs = run([decide("s0", "trust"), *spammed()[0]])
    assert not banned(project)
    assert not fired(outputs, "spam")


def test_a_shadow_policy_reports_and_bans_once_it_is_lifted():
    project, outputs = run(spammed()[0], bans={"shadow": True})
    record = project.worker("s0")
    assert (record.status, record.held, record.banned_at) == ("watch", "shadow", None)
    assert [alert.worker for alert in fired(outputs, "spam")] == ["s0"]
    project.apply(SetPolicy({}))
    assert banned(project) == {"s0"}


def test_bans_past_the_limit_wait_for_a_person():
    limit = {"limit_count": 2, "limit_share": 0.1}
    project, outputs = run(spammed(spammers=4, items=500)[0], bans=limit)
    waiting = [record.worker for record in project.workers() if record.held == "ban_limit"]
    assert (len(banned(project)), len(waiting), len(fired(outputs, "ban_limit"))) == (2, 2, 1)
    project.apply(decide(waiting[0], "ban"))
    assert len(banned(project)) == 3
    assert resolved(project.apply(SetPolicy({})), "ban_limit")
    assert banned(project) == {"s0", "s1", "s2", "s3"}


def test_a_crowd_at_chance_bans_nobody_and_settles_nothing():
    random = Random(1)
    crowd = {f"s{n}": guesser(random, 3) for n in range(20)} | {"same": lambda truth, given: 0}
    project, outputs = run(collect(random, crowd, classes(random, 800)))
    assert len(fired(outputs, "no_agreement")) == 1
    assert not banned(project)
    assert project.summary().items["settled"] == 0

    later = collect(random, honest(random, classes=3), classes(random, 400, (1, 1, 1)), first=800)
    assert resolved(feed(project, [*later, Refresh()]), "no_agreement")


@pytest.mark.parametrize("scale", ["nominal", "ordinal", "numeric"])
def test_a_rare_class_that_has_not_come_up_yet_is_no_lack_of_agreement(scale):
    random = Random(1)
    labels = collect(random, honest(random, accuracy=0.97), [0] * 300)
    project, outputs = run(labels, scale=scale)
    assert not fired(outputs, "no_agreement")
    assert not banned(project)


def test_an_inverted_worker_is_corrected_and_not_banned():
    random = Random(1)
    crowd = honest(random) | {"inverted": coin(random, 0.08)}
    project, outputs = run(collect(random, crowd, classes(random, 400)))
    assert project.worker("inverted").status == "biased"
    assert fired(outputs, "bias")[0].evidence["swaps"] == {"0": "1", "1": "0"}
    project.apply(Label("new", "inverted", 0))
    assert project.item("new").label == "1"


def test_always_giving_the_rare_class_does_not_pass_for_inversion():
    random = Random(1)
    crowd = honest(random, accuracy=0.95) | {"rare": lambda truth, given: 1}
    project, _ = run(collect(random, crowd, classes(random, 200, (9, 1))))
    assert banned(project) == {"rare"}


def test_an_expert_on_skewed_classes_is_not_taken_for_a_constant():
    random = Random(1)
    crowd = honest(random, accuracy=0.8) | {f"e{n}": coin(random, 1.0) for n in range(3)}
    project, _ = run(collect(random, crowd, classes(random, 1_000, (30, 1)), overlap=7))
    assert not banned(project) & {"e0", "e1", "e2"}


@pytest.mark.parametrize(("size", "purity"), [(2, 0.9), (2, 1), (30, 1)])
def test_teams_whose_batches_are_mostly_one_class_are_safe(size, purity):
    random, labels, truths = Random(1), [], []
    for team in (0, 1):
        crowd = {f"{team}-{n}": coin(random, 0.95 if n < 5 else 0.85, size) for n in range(7)}
        batch = [team ^ (random.random() > purity) for _ in range(800)]
        labels += collect(random, crowd, batch, first=len(truths))
        truths += batch
    random.shuffle(labels)
    project, _ = run(labels)
    assert not banned(project)
    assert accuracy(project, truths) > 0.98


def test_a_drop_across_the_crowd_is_one_alert_and_no_bans():
    random = Random(1)
    crowd = {f"w{n}": turning(coin(random, 0.93), coin(random, 0.62), 150) for n in range(20)}
    project, outputs = run(collect(random, crowd, classes(random, 900)))
    assert [alert.worker for alert in fired(outputs, "drift")].count(None) == 1
    assert not banned(project)


def test_an_erased_worker_leaves_no_name_and_no_vote():
    labels = [Label(v.item, f"name-{v.worker}", v.label) for v in spammed()[0]]
    project, _ = run(labels)
    feed(project, [Erase("name-s0"), Refresh()])
    assert project.worker("name-s0") is None
    assert not project.alerts()
    assert project.labels == sum(label.worker != "name-s0" for label in labels)
    assert not any(b"name-s0" in page for page in project.snapshot().values())


def test_a_person_can_ban_a_worker_who_has_not_started():
    project = Project()
    project.apply(decide("w", "ban"))
    project.apply(Label("item", "w", "a"))
    assert project.is_banned("w")
    assert project.item("item").status == "open"
