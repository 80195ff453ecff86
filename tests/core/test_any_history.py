"""Laws that hold whatever events come, and wherever batches and restarts fall."""

from collections import Counter
from contextlib import contextmanager
from itertools import pairwise
from unittest.mock import patch

import msgspec
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from streamer import Alert, BadEvent, Consensus, Project, WorkerRecord
from streamer.core.api.outputs import ItemRemoved, ProjectDeleted, WorkerErased
from streamer.core.fit import window
from tests.core.histories import history

seeded = settings(
    derandomize=True, max_examples=15, deadline=None, database=None, phases=[Phase.generate]
)
histories = st.builds(
    history,
    st.integers(0, 10**6),
    st.sampled_from(["nominal", "ordinal", "numeric"]),
    st.sampled_from([2, 4, 4, 24]),
)
places = st.sets(st.integers(0, 1_000), max_size=12)
windows = st.sampled_from([window.KEPT, 200])  # a small one freezes old votes


@contextmanager
def keeping(votes):
    with patch.object(window, "KEPT", votes):
        yield


def outcome(project, event):
    try:
        return project.apply(event)
    except BadEvent as error:
        return str(error)


@seeded
@given(histories, places, places, windows)
def test_outputs_are_the_same_wherever_batches_and_restarts_fall(events, batches, restarts, kept):
    steady, disturbed = Project(), Project()
    with keeping(kept):
        for place, event in enumerate(events):
            if place in batches:
                disturbed.take_changes()
                disturbed.summary()
            if place in restarts:
                disturbed = Project.restore(disturbed.snapshot())
            assert outcome(disturbed, event) == outcome(steady, event)
    assert disturbed.snapshot() == steady.snapshot()


@seeded
@given(histories, windows)
def test_what_is_published_adds_up_to_what_is_read(events, kept):
    project, items, workers, alerts, ids = Project(), {}, {}, {}, Counter()
    with keeping(kept):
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
    assert summary.gold_labels == sum(w.gold_right + w.gold_wrong for w in project.workers())


@seeded
@given(histories, places)
def test_a_store_that_takes_the_changes_holds_every_record(events, batches):
    project, items, workers = Project(), {}, {}
    for place, event in enumerate(events, 1):
        outcome(project, event)
        if place in batches or place == len(events):
            changes = project.take_changes()
            items |= {(row.item, row.view): row for row in changes.consensus}
            workers |= {record.worker: record for record in changes.workers}
    assert all(items[row.item, row.view] == row for row in project.consensus())
    assert all(workers[record.worker] == record for record in project.workers())


@seeded
@given(histories, places)
def test_a_batch_gives_what_its_events_give_one_at_a_time(events, cuts):
    single, batched, quiet = Project(), Project(), Project()
    for start, stop in pairwise([0, *sorted(cuts), None]):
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
    assert batched.snapshot() == single.snapshot() == quiet.snapshot()


def facts(project):
    decided = [
        (w.worker, w.labels, w.status == "banned", w.history, w.prior) for w in project.workers()
    ]
    votes = [(v.item, v.view, v.worker, v.label, v.time, v.id) for v in project.votes()]
    known = [*project.gold(), *project.rulings(), *project.items()]
    return decided, votes, known, project.alerts(), project.policy, project.events


@seeded
@given(histories)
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


@seeded
@given(histories)
def test_a_bad_event_leaves_no_trace(events):
    tried, spared = Project(), Project()
    for event in events:
        if type(outputs := outcome(tried, event)) is list:
            assert spared.apply(event) == outputs
    assert tried.snapshot() == spared.snapshot()
