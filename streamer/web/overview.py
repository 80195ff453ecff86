"""What a project's first screen says: how good the labels are, and what waits for a person."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from streamer.core.api.outputs import AlertKind, ItemStatus, Summary, WorkerStatus
from streamer.core.api.review import Accuracy, Audit
from streamer.web.spelling import twins
from streamer.web.wording import counted, name

_CROWD_WIDE = {
    AlertKind.BUDGET: "The budget is spent, so no task is handed out",
    AlertKind.NO_AGREEMENT: "The crowd does not agree: check the task and its instructions",
    AlertKind.CROWD_AGAINST_GOLD: "The crowd and the gold conflict: check both",
    AlertKind.GOLD_WITHHELD: "Give the gold items their text or link, or they are not handed out",
    AlertKind.BAN_LIMIT: "The ban limit is reached, so further bans wait for you",
}


class Weakest(NamedTuple):
    """The view whose labels are least often right."""

    view: str
    accuracy: float
    audit: Accuracy | None  # None if the accuracy is only the model's own estimate
    unmeasured: int  # views for which the audit has no estimate


def weakest(summary: Summary, audits: Sequence[Audit]) -> Weakest | None:
    """Compare the views that have a truth, by their audits or else their mean confidence."""
    measured = {each.view: each.overall for each in audits if each.overall.accuracy is not None}
    found = {
        view: accuracy
        for view, own in summary.views.items()
        if (accuracy := measured[view].accuracy if view in measured else own.confidence) is not None
        if not summary.policy.is_subjective(view)
    }
    if not found:
        return None
    view = min(found, key=found.__getitem__)
    return Weakest(view, found[view], measured.get(view), len(found.keys() - measured))


class Need(NamedTuple):
    """A line on the first screen, and the page on which to deal with it."""

    tone: str
    text: str
    page: str
    query: Mapping[str, str] = {}


def needs_of(summary: Summary, problems: int = 0, is_held: bool = False) -> Iterator[Need]:
    """Yield what waits for a person. `problems` counts the events that were rejected."""
    if is_held:
        yield Need("banned", "The project is held: have it rebuilt", "problems")
    alerts = summary.open_alerts
    for kind, text in _CROWD_WIDE.items():
        if alerts.get(kind):
            yield Need("banned", text, "alerts")
    if pair := next(filter(None, (twins(view.classes) for view in summary.views.values())), None):
        one, other = map(name, pair)
        yield Need("watch", f"If “{one}” and “{other}” are one class, merge them", "workers")
    if count := summary.held:
        yield Need(
            "held", f"Confirm or clear {counted(count, 'held ban')}", "workers", {"status": "held"}
        )
    if count := alerts.get(AlertKind.BLOC, 0):
        yield Need("bloc", f"Look at {counted(count, 'bloc')} of workers who err alike", "blocs")
    if count := alerts.get(AlertKind.COPIES_MODEL, 0):
        yield Need("bloc", f"Look at {counted(count, 'worker')} who may copy a model", "blocs")
    if alerts.get(AlertKind.SUBJECTIVE):
        yield Need("bloc", "This may be a matter of opinion: see the setting for that", "alerts")
    if count := summary.qualifications.get("failed", 0):
        text = f"Decide whether {counted(count, 'worker')} may try to qualify again"
        yield Need("watch", text, "workers", {"status": "failed"})
    if count := alerts.get(AlertKind.OLD_GUIDELINE, 0):
        yield Need("watch", f"Tell {counted(count, 'worker')} of the new guideline", "alerts")
    if count := summary.suspect_gold:
        yield Need(
            "gold",
            f"Check {counted(count, 'suspect gold answer')}",
            "review",
            {"only": "suspect_gold"},
        )
    if count := summary.items.get(ItemStatus.DISPUTED, 0):
        noun = "disputed answer" if len(summary.views) > 1 else "disputed item"
        yield Need("disputed", f"Rule on {counted(count, noun)}", "review", {"only": "disputed"})
    if (count := summary.workers.get(WorkerStatus.WATCH, 0) - summary.held) > 0:
        yield Need(
            "watch", f"Keep an eye on {counted(count, 'worker')}", "workers", {"status": "watch"}
        )
    if problems:
        yield Need("wrong", f"See why {counted(problems, 'event')} changed nothing", "problems")
