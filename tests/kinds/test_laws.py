"""What holds for every kind of label. A new scale is held to it as soon as it is named."""

import json
from statistics import fmean

import msgspec
import pytest
from msgspec.structs import replace

from streamer import BadEvent, Erase, Gold, Item, Label, Override, Project, Refresh, Retract, Ruling
from tests.kinds.jobs import SCALES, crowd_of, finished, is_right, labels_of, named, project_of

pytestmark = pytest.mark.parametrize("scale", SCALES)

ANSWERS = {  # two that differ, as the engine spells them, and one that it refuses
    "nominal": ("cat", "dog", [1, 2]),
    "ordinal": ("1", "4", "high"),
    "numeric": ("10", "90", "ten"),
    "tags": ('["cat"]', '["dog","fish"]', [{"cat": 1}]),
    "spans": ('[{"start":4,"end":9,"label":"cat"}]', "[]", [{"start": 9, "end": 4}]),
    "boxes": ('[{"x":1,"y":2,"width":30,"height":40,"label":"cat"}]', "[]", [0, 0, 50, 50]),
    "pair": ("one", "other", "neither"),
    "ranking": ('["one","two","three"]', '["three","one","two"]', ["one", "one"]),
    "text": ("The cat sat on the mat.", "Dogs bark at night.", "[" + "a" * 60_000),
}


def vote(scale, worker, answer=0, item="new", **fields):
    pair = {"left": "one", "right": "other"} if scale == "pair" else {}
    return Label(item, worker, ANSWERS[scale][answer], **pair, **fields)


def honest(scale):
    return sorted(named(scale, "honest"))


def says(project, scale, answer):
    return is_right(scale, project.item("new").label, ANSWERS[scale][answer])


def test_the_consensus_beats_an_honest_worker(scale):
    truth, found = crowd_of(scale).truth, finished(scale).consensus()
    ours = fmean(is_right(scale, each.label, truth[each.item, ""]) for each in found)
    labels = [each for each in labels_of(scale) if each.worker in honest(scale)]
    one = fmean(is_right(scale, each.label, truth[each.item, ""]) for each in labels)
    assert 1 - ours < 0.7 * (1 - one)


def test_the_confidence_is_about_how_often_the_consensus_is_right(scale):
    project = finished(scale)
    if scale == "numeric":
        project = project_of(scale, labels_of(scale), stopping={"tolerance": 5})
    truth, found = crowd_of(scale).truth, sorted(project.consensus(), key=lambda c: c.confidence)
    for half in (found[: len(found) // 2], found[len(found) // 2 :]):
        right = fmean(is_right(scale, each.label, truth[each.item, ""]) for each in half)
        assert fmean(each.confidence for each in half) == pytest.approx(right, abs=0.12)


def test_spammers_are_banned_with_evidence_and_nobody_else_is(scale):
    project = finished(scale)
    banned = {each.worker for each in project.workers() if each.banned_at}
    assert banned == named(scale, "random", "constant")
    alerts = [each for each in project.alerts() if each.kind == "spam"]
    assert {each.worker for each in alerts} == banned
    for alert in alerts:
        assert alert.evidence["odds"] >= alert.evidence["odds_needed"]
        assert alert.evidence["examples"] and any(map(str.isdigit, alert.reason))


def test_a_biased_worker_is_reported_and_kept(scale):
    biased = {each.worker for each in finished(scale).workers() if each.status == "biased"}
    assert biased == named(scale, "biased")


def test_the_crowd_agrees_beyond_chance(scale):
    assert 0.3 < finished(scale).summary().views[""].agreement < 1


def test_an_item_is_open_on_one_vote_and_settles_when_many_agree(scale):
    project, (first, *others) = finished(scale), honest(scale)
    project.apply(vote(scale, first))
    alone = project.item("new")
    assert alone.status == "open" and alone.needs >= 1 and project.summary().plan.labels >= 1
    project.apply_many([vote(scale, name) for name in others[:8]])
    found = project.item("new")
    assert found.status == "settled" and found.confidence > alone.confidence
    assert says(project, scale, 0) and not project.needs_labels("new")


def test_tasks_are_handed_out_until_the_item_is_finished(scale):
    project, (spammer, _) = finished(scale), named(scale, "random", "constant")
    project.apply(Item("new", priority=1))
    assert not project.next_task(spammer, now=0).allowed
    for name in honest(scale):
        if project.next_task(name, now=0).item == "new":
            project.apply(vote(scale, name))
    assert project.item("new").status == "settled" and 1 < project.item("new").labels < 9


def test_a_split_item_is_reviewed_before_a_settled_one_until_it_is_ruled(scale):
    project = finished(scale)
    project.apply_many([vote(scale, name, n % 2) for n, name in enumerate(honest(scale)[:2])])
    queue = [each.item for each in project.review()]
    settled = [place for place, item in enumerate(queue) if project.item(item).confidence > 0.99]
    assert queue.index("new") < settled[-1]
    project.apply(Ruling("new", ANSWERS[scale][0], by="ann"))
    assert "new" not in {each.item for each in project.review()}


def test_wrong_gold_becomes_suspect_and_marks_nobody(scale):
    project = finished(scale)
    sound = [(item, truth) for (item, _), truth in crowd_of(scale).truth.items()][:12]
    project.apply_many([Gold(*each) for each in sound])
    marks = [project.worker(name).gold_wrong for name in honest(scale)]
    project.apply_many([Gold("new", ANSWERS[scale][1]), *(vote(scale, w) for w in honest(scale))])
    assert [each.item for each in project.alerts() if each.kind == "suspect_gold"] == ["new"]
    assert [project.worker(name).gold_wrong for name in honest(scale)] == marks
    assert says(project, scale, 0)


def test_a_banned_workers_vote_stops_counting(scale):
    project, (a, b, c, *_) = finished(scale), honest(scale)
    project.apply_many([vote(scale, a, 0), vote(scale, b, 1), vote(scale, c, 1)])
    project.apply_many([Override(name, "ban", "ann", "test") for name in (b, c)])
    assert says(project, scale, 0)
    assert {each.worker for each in project.votes("new") if each.counted} == {a}


def test_many_models_count_for_less_than_two_people(scale):
    project = finished(scale)
    project.apply_many([vote(scale, f"m{n}", 1, worker_kind="model") for n in range(6)])
    assert project.item("new").models_only
    project.apply_many([vote(scale, name) for name in honest(scale)[:3]])
    weights = {each.worker: each.weight for each in project.votes("new")}
    by_models = sum(weights.pop(f"m{n}") for n in range(6))
    assert 0 < by_models < sum(weights.values()) * 2 / 3
    assert scale == "numeric" or says(project, scale, 0)


@pytest.mark.parametrize("gold_first", [True, False])
def test_gold_is_the_answer_and_marks_each_worker(scale, gold_first):
    project, (a, b, *_) = finished(scale), honest(scale)
    gold, votes = [Gold("new", ANSWERS[scale][0])], [vote(scale, a, 0), vote(scale, b, 1)]
    assert not project.apply_many(gold + votes if gold_first else votes + gold).refused
    assert project.item("new").gold and says(project, scale, 0)
    marks = [(project.worker(w).gold_right, project.worker(w).gold_wrong) for w in (a, b)]
    assert marks == [(1, 0), (0, 1)]


def test_a_ruling_stands_until_it_is_withdrawn(scale):
    project = finished(scale)
    project.apply_many([vote(scale, name) for name in honest(scale)[:4]])
    project.apply_many([Ruling("new", ANSWERS[scale][1], by="ann"), Refresh()])
    assert project.item("new").ruled and says(project, scale, 1)
    project.apply(Ruling("new", None))
    assert not project.item("new").ruled and says(project, scale, 0)


def test_a_retracted_vote_leaves_the_answer_to_the_rest(scale):
    project, (a, b, c, *_) = finished(scale), honest(scale)
    project.apply_many([vote(scale, a, 0), vote(scale, b, 1), vote(scale, c, 1)])
    project.apply_many([Retract(item="new", worker=name) for name in (b, c)])
    assert project.item("new").labels == 1 and says(project, scale, 0)
    project.apply(Retract(item="new"))
    assert project.item("new") is None


def test_an_erased_worker_leaves_no_name_and_no_vote(scale):
    project, name = finished(scale), "somebody@example.com"
    project.apply_many([vote(scale, name), vote(scale, name, item="item-new"), Refresh()])
    assert any(name.encode() in page for page in project.snapshot().values())
    project.apply_many([Erase(name), Refresh()])
    assert not any(name.encode() in page for page in project.snapshot().values())
    assert project.item("new") is None and project.labels == len(labels_of(scale))


@pytest.mark.parametrize("event", ["label", "gold", "ruling"])
def test_a_bad_answer_is_refused_and_changes_nothing(scale, event):
    project, bad = finished(scale), ANSWERS[scale][2]
    project.apply(vote(scale, "first"))
    before = project.snapshot()
    events = {"label": vote(scale, "w", 2), "gold": Gold("new", bad), "ruling": Ruling("new", bad)}
    with pytest.raises(BadEvent):
        project.apply(events[event])
    assert project.snapshot() == before


def test_a_skip_is_no_vote(scale):
    project = finished(scale)
    project.apply(replace(vote(scale, "w"), label=None))
    assert project.item("new") is None and project.summary().skips == 1


def test_batches_restarts_and_questions_do_not_change_the_outputs(scale):
    events = [*labels_of(scale)[:200], Refresh()]
    at_once, stepped, outputs = project_of(scale), project_of(scale), []
    expected = at_once.apply_many(events).outputs
    for place, event in enumerate(events):
        outputs += stepped.apply(event)
        if place % 47 == 1:
            stepped.detail(events[0].item), stepped.ranking(), stepped.summary()
            stepped = Project.restore(stepped.snapshot())
    assert outputs == expected
    assert list(stepped.consensus()) == list(at_once.consensus())


def test_a_rebuild_from_the_facts_keeps_the_bans_and_the_answers(scale):
    project = finished(scale)
    rebuilt = Project.restore(project.snapshot(), rebuild=True)
    assert all(rebuilt.is_banned(name) for name in named(scale, "random", "constant"))
    same = [is_right(scale, rebuilt.item(c.item).label, c.label) for c in project.consensus()]
    assert fmean(same) > 0.97


def test_votes_that_refits_no_longer_cover_still_count(scale, monkeypatch):
    whole = finished(scale)
    project = finished(scale)
    monkeypatch.setattr("streamer.core.fit.window.KEPT", 400)
    for item in ("freezes", "builds on that"):
        project.apply_many([*(vote(scale, name, item=item) for name in "abc"), Refresh()])
    for name in honest(scale):
        assert project.worker(name).accuracy == pytest.approx(whole.worker(name).accuracy, abs=0.08)
    same = [is_right(scale, project.item(c.item).label, c.label) for c in whole.consensus()]
    assert fmean(same) > 0.95
    scores = {rank.name: rank.score for rank in whole.ranking() if rank.comparisons > 9}
    found = {rank.name: rank.score for rank in project.ranking() if rank.name in scores}
    assert found == pytest.approx(scores, abs=0.2)


def test_every_record_is_finite_json(scale):
    project = finished(scale)
    records = [project.summary(), *project.workers(), *project.consensus(), *project.alerts()]
    for record in (*records, project.detail("item-1"), *project.ranking()):
        json.dumps(msgspec.to_builtins(record), allow_nan=False)
    assert all(0 <= each.confidence <= 1 for each in project.consensus())
    assert all(0 <= chance <= 1 for chance in project.chances("item-1").values())
