"""The engine's rules hold on every kind, with one view and several.

Each law is also run with its rule broken, and must then fail.
"""

from collections import Counter
from functools import cache
from math import log
from random import Random
from statistics import fmean

import pytest
from msgspec.structs import replace

from streamer import Gold, Label, Override, Project, Refresh, Reject, Ruling
from streamer.core.fit import refit
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.sources import Sources
from streamer.core.kinds.registry import KINDS
from streamer.core.ledger.ledger import Ledger
from streamer.core.steps.weighing import reweigh
from streamer.simulate.crowd import simulate
from tests.kinds.jobs import is_right, project_of

KINDS_AND_CLASSES = [(scale, 4) for scale in KINDS] + [("nominal", 24), ("ordinal", 24)]


class Job:
    def __init__(self, scale, classes, views):
        self.scale = scale
        self.judged_as = "numeric" if (scale, classes) == ("ordinal", 24) else scale
        size = {"items": 200 // views, "workers": 10, "overlap": 4, "spammers": 0, "biased": 0}
        crowd = simulate(5, scale=scale, classes=classes, views=views, **size)
        self.labels = [event for event in crowd.events if type(event) is Label]
        self.truth, self.last = crowd.truth, self.labels[-1]
        self._pages = project_of(scale, self.labels).snapshot()

    def finished(self):
        return Project.restore(self._pages)

    def with_models(self, answer):
        """Let two models answer before each item's first person does."""
        events, seen = [], set()
        for label in self.labels:
            if (label.item, label.view) not in seen:
                seen.add((label.item, label.view))
                for name in ("m1", "m2"):
                    model = {"worker": name, "worker_kind": "model", "seconds": None}
                    events.append(replace(label, label=answer(label), **model))
            events.append(label)
        return events

    def another_answer(self, label, random):
        """Return an answer that the label's item could have, picked without regard to it."""
        if label.left:
            return random.choice([label.left, label.right])
        if self.scale == "ranking":
            return random.choice(self.votes_on(label)).label
        return random.choice(self.labels).label

    def votes_on(self, label):
        return [each for each in self.labels if (each.item, each.view) == (label.item, label.view)]

    def three_votes(self):
        """Return each cell's first three labels: too few to make its gold suspect."""
        seen = Counter()
        return [
            x for x in self.labels if seen.update([(x.item, x.view)]) or seen[x.item, x.view] < 4
        ]

    def dissent(self, project):
        """Return a vote that is not its item's consensus."""
        return next(
            each
            for each in reversed(self.labels)
            if not is_right(self.scale, each.label, project.item(each.item, each.view).label)
        )


job_of = cache(Job)


def models_leave_peoples_records_and_agreement_alone(job):
    random = Random(1)
    sharp = job.with_models(lambda label: job.truth[label.item, label.view])
    blind = job.with_models(lambda label: job.another_answer(label, random))
    policy = {}
    if job.scale in ("nominal", "ordinal"):  # or a model could be the first to name a class
        answers = {*job.truth.values(), *(each.label for each in job.labels)}
        policy["classes"] = sorted(answers, key=lambda name: (len(name), name))
    one, other = (project_of(job.scale, events, **policy) for events in (sharp, blind))
    for record in one.workers():
        if record.kind == "person":
            twin = other.worker(record.worker)
            assert (twin.status, twin.scored) == (record.status, record.scored)
            assert twin.accuracy == pytest.approx(record.accuracy, abs=0.002)
            assert twin.forecast == pytest.approx(record.forecast, abs=0.01)
    for name, view in one.summary().views.items():
        assert other.summary().views[name].agreement == pytest.approx(view.agreement, abs=0.001)


def a_ruling_shows_in_every_output(job):
    project = job.finished()
    vote = job.dissent(project)
    item, view = vote.item, vote.view
    project.apply_many([Ruling(item, vote.label, view, "expert"), Refresh()])
    row, detail = project.item(item, view), project.detail(item, view)
    assert row.ruled and row.confidence == 1 and is_right(job.scale, row.label, vote.label)
    assert detail.consensus == row and {each.consensus for each in detail.votes} == {row.label}
    assert next(project.votes(item, view, vote.worker)).agrees
    assert set(detail.chances.values()) <= {0, 1}
    items, _, chances, *_ = project.soft_labels(view)
    of_item = [x for name, x in zip(items.tolist(), chances, strict=True) if name == item]
    assert sum(of_item) == sum(detail.chances.values()) and set(of_item) <= {0, 1}
    assert (item, view) not in {(each.item, each.view) for each in project.review()}
    for each in project.preferences():
        if (each.item, each.view) == (item, view):
            assert row.label.find(each.chosen) >= 0 and each.confidence == 1


def live_equals_a_refit_with_the_same_parameters(job):
    grouped = {worker: {"group": "vendor"} for worker in sorted({x.worker for x in job.labels})[:5]}
    events = job.with_models(lambda label: label.label)
    project = project_of(job.scale, events, workers=grouped)
    refitted = list(project.consensus())
    reweigh(project._parts, dict.fromkeys(range(len(refitted)), True))
    pairs = list(zip(refitted, project.consensus(), strict=True))
    # A refit leaves each vote out of its own worker's parameters, and live cannot.
    assert fmean(is_right(job.scale, a.label, b.label) for a, b in pairs) > 0.93
    gaps = [abs(log(doubt_of(a) / doubt_of(b))) for a, b in pairs]
    assert fmean(gaps) < (0.15 if project.summary().views[job.last.view].confusion else 0.06)
    assert fmean((a.runner_up is None) == (b.runner_up is None) for a, b in pairs) > 0.93


def doubt_of(row):
    """A settled item is not published again for a move of half a percent."""
    return (
        row.high - row.low if row.low is not None and not row.runner_up else 1.02 - row.confidence
    )


def an_undo_restores_what_was_there(job):
    project, before = job.finished(), job.finished()
    vote = job.dissent(project)
    item, view, worker = vote.item, vote.view, vote.worker
    for done, undone in [
        (Ruling(item, vote.label, view, random=True), Ruling(item, None, view)),
        (Gold(item, vote.label, view), Gold(item, None, view)),
        (Reject(item, worker, view, random=True), Reject(item, worker, view, withdraw=True)),
        (Override(worker, "ban", "lead", "a slip"), Override(worker, "undo", "lead", "sorry")),
    ]:
        assert not project.apply_many([done, undone]).refused
    reweigh(before._parts, dict.fromkeys(range(len(job.truth)), True))
    for each in (project, before):
        each.apply(Refresh())
    for was, now in zip(before.consensus(), project.consensus(), strict=True):
        assert is_right(job.scale, now.label, was.label) and not (now.ruled or now.gold)
        assert now.confidence == pytest.approx(was.confidence, abs=0.02)
    for was, now in zip(before.workers(), project.workers(), strict=True):
        assert (now.status, now.gold_right, now.gold_wrong) == (was.status, 0, 0)
        assert now.accuracy == pytest.approx(was.accuracy, abs=0.005)
    assert all(each.counted for each in project.votes(item, view))


def wrong_gold(job, labels):
    """Return gold that the crowd has wrong, for the items of some labels."""
    random, gold = Random(1), {}
    for label in labels:
        others = (job.another_answer(label, random) for _ in range(30))
        truth = job.truth[label.item, label.view]
        if wrong := next((x for x in others if not is_right(job.judged_as, x, truth)), None):
            gold[label.item, label.view] = Gold(label.item, wrong, label.view)
    return list(gold.values())


def failed_gold_in_a_young_project_is_set_aside(job):
    items = list(dict.fromkeys(label.item for label in job.labels))[:15]
    first = [
        replace(x, label=job.truth[x.item, x.view]) for x in job.three_votes() if x.item in items
    ]
    classes = sorted(
        {*job.truth.values()} | {x.label for x in job.labels}, key=lambda x: (len(x), x)
    )
    policy = {"classes": classes} if job.scale in ("nominal", "ordinal") else {}
    without, failed = (
        project_of(job.scale, [*gold, *first], **policy) for gold in ([], wrong_gold(job, first))
    )
    assert sum(record.gold_wrong for record in failed.workers()) > len(first) / 2
    means = [fmean(record.accuracy for record in each.workers()) for each in (without, failed)]
    assert means[1] == pytest.approx(means[0], abs=0.06)


def take_models_for_people(patch):
    declare = Sources.declare
    patch.setattr(
        Sources, "declare", lambda self, who, _, group: declare(self, who, "person", group)
    )


def ignore_rulings(patch):
    patch.setattr(Beliefs, "set_truth", lambda *_: None)


def refit_as_if_independent(patch):
    shares = Sources.shares

    def independent(self, *arguments):
        found = shares(self, *arguments)
        return found._replace(share=found.share * 0 + 1, source=found.source * 0)

    patch.setattr(Sources, "shares", independent)


def keep_rejections(patch):
    keep = Ledger.set_rejections
    patch.setattr(Ledger, "set_rejections", lambda *a, stands: stands and keep(*a, stands=stands))


def learn_from_all_gold(patch):
    patch.setattr(refit, "set_aside_failed_gold", lambda *_: None)


LAWS = {
    models_leave_peoples_records_and_agreement_alone: take_models_for_people,
    a_ruling_shows_in_every_output: ignore_rulings,
    live_equals_a_refit_with_the_same_parameters: refit_as_if_independent,
    an_undo_restores_what_was_there: keep_rejections,
    failed_gold_in_a_young_project_is_set_aside: learn_from_all_gold,
}
each_law = pytest.mark.parametrize("law", LAWS, ids=lambda law: law.__name__)
each_kind = pytest.mark.parametrize(("scale", "classes"), KINDS_AND_CLASSES)


@each_law
@each_kind
@pytest.mark.parametrize("views", [1, 2])
def test_the_law_holds(law, scale, classes, views):
    law(job_of(scale, classes, views))


@each_law
@each_kind
def test_the_law_fails_when_its_rule_is_broken(law, scale, classes, monkeypatch):
    job = job_of(scale, classes, 1)
    LAWS[law](monkeypatch)
    with pytest.raises(AssertionError):
        law(job)


@pytest.mark.parametrize(("scale", "classes"), [x for x in KINDS_AND_CLASSES if x[0] != "numeric"])
def test_gold_brings_other_items_confidence_nearer_to_its_pass_rate(scale, classes, monkeypatch):
    """A model of numbers measures the crowd's shared error itself: see `test_intervals`."""
    job = job_of(scale, classes, 1)
    cells = list({label.item: label for label in job.labels}.values())
    gold = [Gold(each.item, job.truth[each.item, ""]) for each in cells[:60]]
    gold += wrong_gold(job, cells[60:90])

    def gap():
        project = project_of(scale, [*job.three_votes(), *gold])
        (view,), found = project._parts.beliefs.views, project._parts.consensus.results
        passed = fmean(view.matches(found.crowd[cell], truth) for cell, truth in view.gold.items())
        return abs(fmean(project.item(each.item).confidence for each in cells[90:]) - passed)

    calibrated = gap()
    monkeypatch.setattr(refit, "calibrate", lambda *_: None)
    assert calibrated < gap() - 0.02
