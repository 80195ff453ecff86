"""Pass or fail newcomers by their first gold tasks."""

from streamer.core.api.fields import rounded
from streamer.core.api.outputs import AlertKind, Qualification
from streamer.core.dispatch.qualification import score_of
from streamer.core.ledger.alerts import Subject
from streamer.core.ledger.entries import Worker
from streamer.core.ledger.table import ints, whole
from streamer.core.parts import Parts


def follow(parts: Parts, worker: Worker) -> None:
    """Bring a worker's qualification up to date. Corrected gold can undo a failure, not a pass."""
    ledger, rule, before = parts.ledger, parts.ledger.policy.qualify, worker.qualification
    if rule is None and before != "failed" and not parts.scheduler.waits.qualifying[worker.index]:
        return
    if rule and before != "passed" and ledger.qualification_of(worker) and not parts.alerts.muted:
        score = score_of(ledger, parts.evidence, worker)
        is_enough = score.right >= rule.accuracy * rule.gold - 1e-9
        state: Qualification = "passed" if is_enough or worker.trusted else "failed"
        worker.qualification = state if worker.trusted or not score.wanted else None
        if worker.qualification == "failed" != before:
            reason = (
                f"Did not qualify: {rounded(score.right)} of {score.tasks:,} gold tasks are right, "
                f"and the policy asks for {rule.accuracy:.0%}. A person can let them try again."
            )
            evidence = {"right": score.right, "tasks": score.tasks}
            parts.alerts.fire(Subject(AlertKind.NOT_QUALIFIED, worker.name), reason, evidence)
    if ledger.qualification_of(worker) != "failed":
        subject = Subject(AlertKind.NOT_QUALIFIED, worker.name)
        parts.alerts.resolve(subject, "They are no longer barred from real work by their test.")
    is_testing = ledger.qualification_of(worker) == "testing"
    if (
        worker.qualification != before
        or is_testing
        or parts.scheduler.waits.qualifying[worker.index]
    ):
        parts.agenda.look_at(worker.index, publish=True)
    parts.scheduler.waits.qualifying[worker.index] = is_testing


def pass_established(parts: Parts) -> None:
    """When the policy starts to test newcomers, pass those who have done real work already."""
    ledger, has_gold = parts.ledger, whole(parts.beliefs.truths.has_gold)
    for worker in ledger.worker_named.values():
        if not has_gold[ints(ledger.votes.cell, ledger.rows_by(worker.index))].all():
            worker.qualification = "passed"
