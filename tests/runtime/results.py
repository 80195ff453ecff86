"""What a project should end with, and what the service ended with, in one form."""

import json
from collections import defaultdict
from contextlib import suppress

from streamer.core.api.events import DeleteProject, Erase, Refresh
from streamer.core.api.fields import BadEvent
from streamer.core.api.outputs import Alert, ItemStatus, WorkerRecord
from streamer.core.project import Project
from streamer.formats.wire import encode_event
from streamer.store.base import all_consensus
from streamer.store.erasure import alert_without

_ALL = 1_000_000
_runs = {}


class Undisturbed:
    """One project's events, through an engine that never stops."""

    def __init__(self, name, events):
        self.engine = Project(name)
        self.raised = []  # every alert
        self.deleted = type(events[-1]) is DeleteProject
        self.history = []  # without those that were erased
        self.is_refreshed = Refresh in map(type, events)
        self.records = {}  # each worker's last to be published
        for event in events:
            with suppress(BadEvent):
                outputs = self.engine.apply(event)
                self.records |= {out.worker: out for out in outputs if type(out) is WorkerRecord}
                alerts = [out for out in outputs if type(out) is Alert]
                self.raised += alerts
                self.history += alerts
            if type(event) is Erase:
                kept = (alert_without(alert, [event.worker]) for alert in self.history)
                self.history = list(filter(None, kept))
            elif type(event) is DeleteProject:
                self.history = []

    def stored(self):
        engine = self.engine
        return {
            "summary": None if self.deleted else engine.summary(),
            "consensus": _by_key(engine.consensus()),
            "by status": {(r.status, r.item, r.view) for r in engine.consensus()},
            "workers": {w.worker: w for w in engine.workers()},
            "open": [alert.id for alert in engine.alerts()],
            "history": [(alert.id, alert.reason) for alert in self.history],
        }

    def published(self):
        engine = self.engine
        # Only a refresh publishes a worker whose status has not changed.
        workers = engine.workers() if self.is_refreshed else self.records.values()
        return {
            "alerts": [alert.id for alert in self.raised],
            "consensus": {(r.item, r.view): (r.label, r.status) for r in engine.consensus()},
            "workers": {w.worker: (w.status, w.labels) for w in workers},
        }


def undisturbed(name, events):
    """Return the same as Undisturbed, but once for all the tests that send the same events."""
    key = name, hash(tuple(map(encode_event, events)))
    if key not in _runs:
        _runs[key] = Undisturbed(name, events)
    return _runs[key]


def stored(store, name):
    """Return what readers of the store see of a project."""
    return {
        "summary": store.summary(name),
        "consensus": _by_key(all_consensus(store, name)),
        "by status": {
            (status, row.item, row.view)
            for status in ItemStatus
            for row in all_consensus(store, name, status)
        },
        "workers": {w.worker: w for w in store.workers_by_name(name, limit=_ALL)},
        "open": [alert.id for alert in store.open_alerts(name)],
        "history": [(alert.id, alert.reason) for alert in store.alerts(name, limit=_ALL)],
    }


def _by_key(rows):
    return {(row.item, row.view): row for row in rows}


def published(read_topic):
    """Return, by project, what a reader has who drops repeated alerts and compacts the rest."""
    projects = defaultdict(lambda: {"alerts": [], "consensus": {}, "workers": {}})
    for alert in {a["id"]: a for a in (json.loads(r.value) for r in read_topic("alerts"))}.values():
        projects[alert["project"]]["alerts"].append(alert["id"])
    for (name, item, view), row in _compacted(read_topic("consensus")):
        projects[name]["consensus"][item, view] = row["label"], row["status"]
    for (name, worker), row in _compacted(read_topic("workers")):
        projects[name]["workers"][worker] = row["status"], row["labels"]
    return projects


def _compacted(records):
    latest = {record.key: record.value for record in records}
    return [(json.loads(key), json.loads(value)) for key, value in latest.items() if value]


def total(pipeline, metric):
    """Return a metric, summed over its series."""
    families = pipeline.metrics.registry.collect()
    return sum(s.value for family in families for s in family.samples if s.name == metric)
