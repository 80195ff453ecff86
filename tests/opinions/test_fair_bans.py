"""A ban needs evidence that the labels ignore the items."""

from random import Random

import pytest

from streamer import Item, Label, Override, SetPolicy
from tests.core.crowds import banned, classes, coin, collect, fired, guesser, honest, turning
from tests.opinions.raters import blind, ever_banned, grader, rate, replayed, scorer, yes_above

WAYS = {
    "nominal": (yes_above(0.5), {"strict": yes_above(-0.7), "kind": yes_above(1.5)}),
    "ordinal": (grader(), {"high": grader(4), "low": grader(-3), "narrow": grader(slope=0.6)}),
    "numeric": (scorer(), {"high": scorer(25), "narrow": scorer(slope=2), "wide": scorer(0, 25)}),
}


@pytest.mark.parametrize("others", [3, 12], ids=["panel", "crowd"])
@pytest.mark.parametrize("scale", WAYS)
def test_a_leaning_is_no_spam_and_the_same_mix_without_looking_is(scale, others):
    usual, leaning = WAYS[scale]
    raters = {f"r{n}": usual for n in range(others)} | leaning | {"blind": blind(Random(2), usual)}
    project, _ = replayed(rate(raters, items=700)[0], scale=scale)
    assert ever_banned(project) == {"blind"}
    assert not project.summary().held


def test_a_grader_far_above_the_rest_is_biased_and_a_slight_leaning_is_not():
    raters = {f"r{n}": grader() for n in range(3)} | {"high": grader(3), "slight": grader(0.3)}
    _, alerts = replayed(rate(raters, items=1_000, noise=0.3)[0], scale="ordinal")
    sizes = {alert.worker: alert.evidence["offset"] for alert in fired(alerts, "bias")}
    assert sizes["high"] > 1.5
    assert min(map(abs, sizes.values())) > 0.5


def one_topic_read_differently(topic):
    random = Random(1)
    crowd = honest(random, accuracy=0.95, classes=3)
    labels = collect(random, crowd, classes(random, 100, (1, 1, 1)))
    crowd["w"] = turning(guesser(random, 3), coin(random, 0.95, 3), 24)
    for item, truth in enumerate(classes(random, 300, (1, 1, 1))):
        for name in [*random.sample(sorted(crowd.keys() - {"w"}), 4), "w"]:
            answer = crowd[name](truth, item)
            labels.append(Label(f"i{item}", name, answer, topic=topic(item // 24)))
    return labels


def test_a_run_on_one_topic_counts_as_less():
    announced = [Item(f"i{item}", topic=str(item // 24)) for item in range(300)]
    plain = one_topic_read_differently(lambda run: "")
    assert ever_banned(replayed(plain)[0]) == {"w"}
    assert not ever_banned(replayed(one_topic_read_differently(str))[0])
    assert not ever_banned(replayed([*announced, *plain])[0])


def test_a_job_on_a_single_topic_still_finds_its_spammer():
    random = Random(1)
    labels = collect(random, honest(random) | {"s": guesser(random)}, classes(random, 700))
    project, _ = replayed(Label(v.item, v.worker, v.label, topic="all") for v in labels)
    assert banned(project) == {"s"}


def test_a_ban_that_later_labels_refute_is_lifted_and_a_persons_is_not():
    labels = one_topic_read_differently(lambda run: "")
    project, _ = replayed(labels)
    record = project.worker("w")
    assert [(each.action, each.by) for each in record.history] == [
        ("ban", "streamer"),
        ("unban", "streamer"),
    ]
    assert record.status == "ok"
    assert all(vote.counted for vote in project.votes(worker="w"))
    assert not [alert for alert in project.alerts() if alert.kind == "spam"]
    assert banned(replayed([Override("w", "ban", "ann", "rude"), *labels])[0]) == {"w"}


def test_labels_that_follow_the_items_loosely_are_held_for_a_person():
    random = Random(1)
    crowd = honest(random, accuracy=0.97, classes=8)
    attends, guesses = coin(random, 0.97, 8), guesser(random, 8)
    crowd["loose"] = lambda truth, given: (guesses if given % 4 else attends)(truth, given)
    project, _ = replayed(collect(random, crowd, classes(random, 700, [1] * 8)))
    record = project.worker("loose")
    assert (record.status, record.held) == ("watch", "differs")
    project.apply(Override("loose", "ban", "ann", "too careless"))
    assert banned(project) == {"loose"}


def test_a_second_ban_on_a_small_panel_waits_for_a_person():
    random = Random(1)
    crowd = honest(random, 5, classes=3) | {"s0": guesser(random, 3), "s1": guesser(random, 3)}
    project, alerts = replayed(collect(random, crowd, classes(random, 300, (1, 1, 1)), overlap=7))
    assert len(banned(project)) == 1
    assert [record.held for record in project.workers() if record.held] == ["small_panel"]
    assert len(fired(alerts, "spam")) == 2
    project.apply(SetPolicy({"bans": {"limit_share": 1}}))
    assert banned(project) == {"s0", "s1"}
