"""Records for the store's tests."""

from streamer.core.api.outputs import (
    Alert,
    AlertKind,
    Consensus,
    Decision,
    ItemStatus,
    Plan,
    Summary,
    ViewRecord,
    WorkerRecord,
    WorkerStatus,
)
from streamer.core.api.policy import Policy
from streamer.store.base import Commit, Message, ProjectWrite, Refusal, Rejected, Topic


def worker(name, status="ok", risk=0.0, project="pets", **more):
    view = ViewRecord(
        labels=9, accuracy=0.8, accuracy_low=0.5, accuracy_high=0.9, confusion={"cat": {"dog": 1.5}}
    )
    fields = {
        "labels": 9,
        "scored": 7,
        "accuracy": 0.1 + 0.7,
        "accuracy_low": 1e-9,
        "accuracy_high": 1.0,
        "alpha": 6.5,
        "beta": 1.5,
        "gold_right": 2,
        "gold_wrong": 0,
        "gold_alpha": 3.0,
        "gold_beta": 1.0,
        "forecast": 0.75,
        "views": {"": view},
        "history": (Decision(action="trust", by="lead", reason="known", event=3, labels=2),),
        "curve": ((1, 0.5, 0.1, 0.9),),
    }
    return WorkerRecord(
        project=project, worker=name, status=WorkerStatus(status), risk=risk, **fields | more
    )


def row(item, status="open", view="", project="pets", label="cat"):
    return Consensus(project, item, view, label, 0.625, 3, ItemStatus(status), needs=2)


def alert(id, worker=None, project="pets"):
    return Alert(
        id=id,
        project=project,
        kind=AlertKind.SPAM,
        worker=worker,
        event=1,
        reason=f"{worker} answered at random",
        evidence={"labels": 40},
    )


def summary(project="pets", first_gold_item=None):
    return Summary(
        project=project,
        events=9,
        labels=9,
        skips=0,
        gold_items=1,
        gold_labels=2,
        labels_saved=0,
        refits=1,
        items={ItemStatus.OPEN: 1},
        workers={WorkerStatus.OK: 1},
        open_alerts={},
        views={},
        plan=Plan(),
        first_gold_item=first_gold_item,
        policy=Policy(),
    )


def rejected(offset, value="{", project=None):
    return Rejected(
        reason="not valid", partition=0, offset=offset, project=project, value=value, time=offset
    )


def refusal(about, time=1.0):
    return Refusal(destination="hook", reason="HTTP 400", time=time, alert=about)


def message(number):
    return Message(Topic.ALERTS, b"pets", b"%d" % number)


def commit(lease, *projects, **parts):
    next_offset = lease.next_offset + 1
    lease.commit(Commit(next_offset=next_offset, state=b"{}", projects=list(projects), **parts))


def write(project="pets", **parts):
    listed = None if parts.get("deleted") else summary(project)
    return ProjectWrite(project=project, **{"head": b"head", "summary": listed} | parts)
