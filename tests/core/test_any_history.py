"""Laws that hold whatever events come, and wherever batches and restarts fall."""

import os
from collections import Counter
from itertools import pairwise
from random import Random
from unittest.mock import patch

import msgspec
import pytest

from streamer import Alert, BadEvent, Consensus, Project, WorkerRecord
from streamer.core.api.outputs import ItemRemoved, ProjectDeleted, WorkerErased
from streamer.core.fit import window
from tests.core.histories import SCALES, history

CASES = [(scale, 4) for scale in SCALES] + [("nominal", 2), ("nominal", 24), ("ordinal", 24)]
ROUNDS = int(os.environ.get("HISTORY_ROUNDS", 1))  # raise it for a longer search


@pytest.fixture(
    params=list(enumerate(CASES * ROUNDS)), ids=lambda case: "{} {} {}".format(case[0], *case[1])
)
def events(request):
    """Give each law its own histories. In every other one, a small window freezes old votes."""
    number, case = request.param
    with patch.object(window, "KEPT", 200 if number % 2 else window.KEPT):
        yield history(f"{request.node.originalname} {number}", *case)


def places(events, count=10):
    return set(Random(len(events) + count).sample(range(len(events)), count))


def pages_that_differ(*projects):
    first, *others = (project.snapshot() for project in projects)
    return {
        name for other in others for name in first | other if first.get(name) != other.get(name)
    }


def outcome(project, event):
    try:
        return project.apply(event)
    except BadEvent as error:
        return str(error)


def test_outputs_are_the_same_wherever_batches_and_restarts_fall(events):
    steady, disturbed, batches, restarts = Project(), Project(), places(events), places(events, 8)
    for place, event in enumerate(events):
        if place in batches:
            disturbed.take_changes()
            disturbed.summary()
        if place in restarts:
            disturbed = Project.restore(disturbed.snapshot())
        assert outcome(disturbed, event) == outcome(steady, event)
    assert not pages_that_differ(disturbed, steady)


def test_what_is_published_adds_up_to_what_is_read(events):
    project, items, workers, alerts, ids = Project(), {}, {}, {}, Counter()
    outputs = [o for e in events if type(out := outcome(project, e)) is list for o in out]
    for output in outputs:
        assert b"null" not in msgspec.json.encode(getattr(output, "confidence", 0))
        match output:
            case Consensus():
                items[output.item, output.view] = output.label, output.status
            case ItemRemoved():
                del items[output.item, output.view]
            case WorkerRecord():
                assert 0 <= output.accuracy_low <= output.accuracy <= output.accuracy_high <= 1
                workers[output.worker] = output.status
            case WorkerErased():
                workers.pop(output.worker, None)
                alerts = {key: a for key, a in alerts.items() if a.worker != output.worker}
            case ProjectDeleted():
                alerts = {}
            case Alert(state="firing"):
                alerts[output.id] = output
            case Alert():
                del alerts[output.resolves]
        if type(output) is Alert:
            ids[output.id] += 1
    rows, summary = list(project.consensus()), project.summary()
    assert items == {(row.item, row.view): (row.label, row.status) for row in rows}
    assert workers == {record.worker: record.status for record in project.workers()}
    assert list(alerts.values()) == project.alerts()
    assert set(ids.values()) <= {1}
    assert +Counter(summary.items) == Counter(row.status for row in rows)
    assert +Counter(summary.workers) == Counter(workers.values())
    assert summary.labels == sum(row.labels for row in rows)
    assert summary.labels == sum(record.labels for record in project.workers())
    if not summary.checks and not summary.guideline:  # which test workers on other items too
        assert summary.gold_labels == sum(w.gold_right + w.gold_wrong for w in project.workers())


def test_a_store_that_takes_the_changes_holds_every_record(events):
    project, items, workers, batches = Project(), {}, {}, places(events)
    for place, event in enumerate(events, 1):
        outcome(project, event)
        if place in batches or place == len(events):
            changes = project.take_changes()
            items |= {(row.item, row.view): row for row in changes.consensus}
            workers |= {record.worker: record for record in changes.workers}
    assert all(items[row.item, row.view] == row for row in project.consensus())
    assert all(workers[record.worker] == record for record in project.workers())


def test_a_batch_gives_what_its_events_give_one_at_a_time(events):
    single, batched, quiet = Project(), Project(), Project()
    for start, stop in pairwise([0, *sorted(places(events)), None]):
        each, before = [], single.events
        changed = 0
        for event in events[start:stop]:
            each.append(outcome(single, event))
            changed, before = changed + (single.events > before), single.events
        applied = batched.apply_many(events[start:stop])
        assert applied.outputs == [output for out in each if type(out) is list for output in out]
        assert {at: str(error) for at, error in applied.refused} == {
            at: out for at, out in enumerate(each) if type(out) is str
        }
        assert applied.changed == changed
    quiet.apply_many(events, alerts_only=True)
    assert not pages_that_differ(batched, single, quiet)


def facts(project):
    decided = [
        (w.worker, w.labels, w.status == "banned", w.history, w.prior) for w in project.workers()
    ]
    votes = {(v.item, v.view, v.worker, v.label, v.time, v.id) for v in project.votes()}
    known = [*project.gold(), *project.rulings(), *project.items(), *project.rejections()]
    return decided, votes, known, project.alerts(), project.policy, project.events


def test_a_rebuild_keeps_every_fact_and_goes_on(events):
    project, half = Project(), len(events) // 2
    project.apply_many(events[:half])
    rebuilt = Project.restore(project.snapshot(), rebuild=True)
    assert rebuilt.rebuilt
    assert facts(rebuilt) == facts(project)
    assert len(rebuilt.take_changes().consensus) == len(list(project.consensus()))
    for each in (project, rebuilt):
        each.apply_many(events[half:])
    assert facts(rebuilt)[1:3] == facts(project)[1:3]


def test_a_bad_event_leaves_no_trace(events):
    tried, spared = Project(), Project()
    for event in events:
        if type(outputs := outcome(tried, event)) is list:
            assert spared.apply(event) == outputs
    assert not pages_that_differ(tried, spared)
