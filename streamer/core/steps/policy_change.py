"""Put a new policy into force on a project that already has labels."""

from contextlib import suppress
from math import isnan

import numpy as np
from msgspec.structs import replace

from streamer.core.api.events import DeclareView, Label, Override
from streamer.core.api.fields import BadEvent, in_view, shown
from streamer.core.api.policy import Policy
from streamer.core.dispatch.plan import report_budget
from streamer.core.fit.view import View
from streamer.core.kinds.codebook import Answer, Codebook
from streamer.core.kinds.registry import codebook_for, pair_in
from streamer.core.ledger.ban_state import WorkerState
from streamer.core.ledger.entries import RawLabel, Worker
from streamer.core.ledger.table import whole
from streamer.core.parts import Parts
from streamer.core.steps import qualifying, rejecting, removal, roster
from streamer.core.steps.in_force import index_truth
from streamer.core.steps.intake import take_label
from streamer.core.steps.refitting import refit
from streamer.core.steps.weighing import reweigh, take_back

Recoding = tuple[Codebook, dict[int, Answer]]  # a new codebook, and each raw label's answer in it


def check_method(policy: Policy) -> None:
    """Raise BadEvent if the policy's method does not fit the scales that it declares."""
    for view in policy.views or [""]:
        codebook_for(policy, view)


def declare_view(parts: Parts, event: DeclareView) -> None:
    """Put a view that has no labels yet on a scale."""
    view = parts.beliefs.view_named(event.view)
    if view is None or not view.row.labels:
        set_policy(parts, event.applied_to(parts.ledger.policy))


def set_policy(parts: Parts, policy: Policy) -> None:
    """Replace the policy, or raise BadEvent if it cannot hold the labels already given."""
    ledger, views, old = parts.ledger, parts.beliefs.views, parts.ledger.policy
    if policy == old:
        return
    check_method(policy)
    recodings = [_recoding(parts, view, policy) for view in views]
    ledger.tally.events += 1
    ledger.policy = policy
    parts.evidence.follow_policy()
    parts.scheduler.follow_policy()
    parts.consensus.recount()
    report_budget(parts.alerts, ledger.tally.tasks, parts.consensus.counts.affordable)
    for view, recoding in zip(views, recodings, strict=True):
        _catch_up(parts, view, old, recoding)
    if policy.qualify and not old.qualify:
        qualifying.pass_established(parts)
    for worker in list(ledger.worker_named.values()):
        if (policy.bans, policy.gold, policy.qualify) != (old.bans, old.gold, old.qualify):
            parts.agenda.look_at(worker.index, publish=policy.qualify != old.qualify)
        if policy.workers.get(worker.name) != old.workers.get(worker.name):
            roster.follow_role(parts, worker)
        if any(recodings[skill.view] for skill in parts.beliefs.eras[worker.index]):
            parts.agenda.appeals[worker.index] = "the scale or the classes have changed"
        if ledger.final_name(worker.name) != worker.name:
            _merge(parts, worker)
    if (policy.bans, policy.workers) != (old.bans, old.workers):
        parts.bans.release()


def _recoding(parts: Parts, view: View, policy: Policy) -> Recoding | None:
    """Read a view's labels, gold and rulings under a policy; None if they read as they did."""
    ledger, name = parts.ledger, view.name
    old, new = (
        (p.scale_of(name), p.classes_of(name), p.merge.classes, p.text_of(name))
        for p in (ledger.policy, policy)
    )
    return None if old == new else _read_again(parts, view, policy)


def drop_unused_classes(parts: Parts, view: View) -> None:
    """Forget the classes that no label, gold or ruling has any longer."""
    with suppress(BadEvent):  # an earlier release took a label that this one would refuse
        book, answers = _read_again(parts, view, parts.ledger.policy)
        if book.classes() != view.book.classes():
            parts.beliefs.recode(view, book, answers)
            roster.start_over(parts, view, keep_evidence=True)
            refit(parts, view)


def _read_again(parts: Parts, view: View, policy: Policy) -> Recoding:
    ledger, book, name = parts.ledger, codebook_for(policy, view.name), view.name

    def answer_of(raw_label: RawLabel) -> Answer:
        raw_label = raw_label.merged(policy.merge.classes)
        if (answer := book.read(raw_label)) is None:
            raise BadEvent(f"{shown(raw_label.text)} would be no answer")
        book.add(raw_label, answer)
        return answer

    said = whole(ledger.votes.said)[ledger.present(ledger.rows_of_view(view.index))].tolist()
    try:
        for place in dict.fromkeys(said):
            pair_in(policy, name, *ledger.raw_labels[place].pair or (None, None))
        answers = {place: answer_of(ledger.raw_labels[place]) for place in dict.fromkeys(said)}
        for cell, text in ledger.known_answers():
            if ledger.cells.view[cell] == view.index:
                answer_of(RawLabel(text, ledger.pair_of(cell)))
    except BadEvent as error:
        raise BadEvent(
            f"policy: it cannot hold a label already given{in_view(name)}: {error}"
        ) from None
    return book, answers


def _catch_up(parts: Parts, view: View, old: Policy, recoding: Recoding | None) -> None:
    """Weigh and fit a view again, as far as the new policy can change its verdicts."""
    ledger, policy, name = parts.ledger, parts.ledger.policy, view.name
    cells = dict.fromkeys(ledger.cell_named[view.index].values(), True)
    rescored = recoding or policy.tolerance_of(name) != old.tolerance_of(name)
    if rescored:
        for cell in view.gold:
            for row in ledger.rows_in(cell).tolist():
                take_back(parts, row)
    if recoding:
        parts.beliefs.recode(view, *recoding)
        roster.start_over(parts, view)
        refit(parts, view)
    elif rescored:
        parts.beliefs.rebuild_model(view)
    view.follow(policy)
    retaught = policy.teaches_overall(name) != old.teaches_overall(name)
    for cell in list(view.gold) if retaught else ():
        index_truth(parts, cell)
    if rescored or retaught or (policy.stopping, policy.method) != (old.stopping, old.method):
        parts.consensus.reopen(np.array(list(cells), np.intp))
        reweigh(parts, cells)
    view.findings.stale |= policy.stopping.overlap_share != old.stopping.overlap_share
    view.findings.stale |= policy.is_subjective(name) != old.is_subjective(name)
    if view.findings.stale or policy.bans.attention != old.bans.attention:
        refit(parts, view)


def _merge(parts: Parts, worker: Worker) -> None:
    """Give a spelling's votes, and a person's ban of it, to the name that it stands for."""
    ledger, votes = parts.ledger, parts.ledger.votes
    name, tasks, labels = ledger.final_name(worker.name), ledger.tally.tasks, []
    topics, versions = ["", *ledger.register.topics], [None, *ledger.register.versions]
    rejects = []
    for row in ledger.present(ledger.rows_by(worker.index)).tolist():
        (item, view), raw_label = ledger.place_of(votes.cell[row]), ledger.raw_label_of(row)
        left, right = raw_label.pair or (None, None)
        label = Label(
            item,
            name,
            raw_label.text,
            view,
            time=None if isnan(votes.time[row]) else votes.time[row],
            seconds=votes.seconds[row],
            topic=topics[votes.topic[row]],
            id=ledger.ids[row],
            worker_kind=worker.kind if worker.kind != "person" else None,
            worker_group=worker.group,
            left=left,
            right=right,
            strength=raw_label.strength,
            team=worker.team,
            guideline=versions[votes.guideline[row]],
        )
        if raw_label.swapped:
            text, strength = raw_label.swapped
            labels.append(
                replace(label, label=text, strength=strength, left=right, right=left, id=None)
            )
        labels.append(label)
        if votes.rejected[row]:
            rejects.append(ledger.register.rejections[row][-1].reject)
    removal.forget(parts, worker.name)
    for label in labels:
        take_label(parts, label)
    for each in rejects:
        rejecting.reject(parts, each)
    ledger.tally.tasks = tasks
    if worker.qualification == "passed":
        roster.worker_for(parts, name).qualification = "passed"
    if (
        worker.ban.state is WorkerState.BANNED_BY_PERSON
        and not (merged := roster.worker_for(parts, name)).decisions
    ):
        ban = worker.history[-1]
        parts.bans.override(
            merged, Override(name, "ban", ban.by, worker.ban.reason, ban.time, worker.ban.message)
        )
