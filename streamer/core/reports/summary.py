"""A project at a glance."""

from collections import Counter

import numpy as np

from streamer.core.api.outputs import AlertKind, ItemStatus, Summary, ViewSummary, WorkerStatus
from streamer.core.dispatch.plan import plan_of
from streamer.core.dispatch.results import STEPS
from streamer.core.dispatch.stopping import STATUS_MASK, STATUSES
from streamer.core.fit.view import View
from streamer.core.kinds.optional import Tabled
from streamer.core.ledger.table import whole
from streamer.core.parts import Parts


def summary_of(parts: Parts) -> Summary:
    """Return the summary, in time that does not grow with the labels."""
    ledger, consensus, views = parts.ledger, parts.consensus, parts.beliefs.views
    tally, items = ledger.tally, dict.fromkeys(ItemStatus, 0)
    stages = {
        stage: int(consensus.stages[stage]) for stage in np.flatnonzero(consensus.stages).tolist()
    }
    for stage, count in stages.items():
        items[STATUSES[stage & STATUS_MASK]] += count
    alerts = Counter(subject.kind for subject in parts.alerts.open)
    affordable, workers = consensus.counts.affordable, parts.statuses.counts()
    models = parts.beliefs.sources.models()
    people = sum(workers.values()) - workers[WorkerStatus.BANNED]
    people -= sum(not ledger.voters.banned[model] for model in models)
    rejections = [each for of_vote in ledger.register.rejections.values() for each in of_vote]
    states = map(
        ledger.qualification_of, ledger.worker_named.values() if ledger.policy.qualify else ()
    )
    return Summary(
        project=ledger.name,
        events=tally.events,
        labels=tally.labels,
        skips=tally.skips,
        gold_items=len(ledger.register.gold),
        gold_labels=_gold_labels(parts),
        labels_saved=_saved(parts),
        refits=parts.beliefs.refits,
        items=items,
        workers=workers,
        open_alerts=dict(sorted(alerts.items())),
        views={view.name: _view_summary(parts, view) for view in views},
        plan=plan_of(ledger, views, stages, consensus.counts, parts.unlabelled.count(), people),
        first_gold_item=parts.scheduler.due_for(""),
        policy=ledger.policy,
        tasks=tally.tasks,
        distinct_items=consensus.counts.items,
        rulings=len(ledger.register.rulings),
        suspect_gold=alerts[AlertKind.SUSPECT_GOLD],
        blocs=len(parts.beliefs.sources.in_use()),
        models=len(models),
        held=int(np.count_nonzero(whole(parts.statuses.table.held))),
        registered=len(ledger.catalogue),
        tasks_left=max(affordable - tally.tasks, 0) if affordable >= 0 else None,
        progress=tuple(consensus.progress),
        checks=sum(each.ruling.random for each in ledger.register.rulings.values())
        + sum(each.reject.random for each in rejections),
        rejections=len(rejections),
        qualifications=dict(Counter(filter(None, states))),
        guideline=ledger.register.guidelines[-1].version if ledger.register.guidelines else None,
        systems=len(set(ledger.systems.values())),
        teams=len({worker.team for worker in ledger.workers} - {None}),
    )


def _gold_labels(parts: Parts) -> int:
    """Return how many labels are on gold that is in force."""
    cells, truths = np.fromiter(parts.ledger.register.gold, np.intp), parts.beliefs.truths
    cells = cells[~np.isnan(whole(truths.gold)[cells])]
    return int(whole(parts.ledger.cells.labels)[cells].sum())


def _saved(parts: Parts) -> int:
    """Return the tasks that finished items did not need, against the policy's fixed overlap."""
    counts, overlap = parts.consensus.counts, parts.ledger.policy.cost.overlap
    if overlap is None or not counts.finished:
        return 0
    views_an_item = int(parts.consensus.stages.sum()) / counts.items
    return max(round((overlap * counts.finished - counts.finished_labels) / views_an_item), 0)


def _view_summary(parts: Parts, view: View) -> ViewSummary:
    findings = view.findings
    crowd = view.findings.crowd
    attention = parts.ledger.policy.bans.attention
    best = (parts.ledger.workers[index] for index in findings.best_workers)
    cells, confidence_totals = parts.consensus.confidence_totals[view.index].tolist()
    return ViewSummary(
        scale=view.book.scale,
        classes=tuple(view.book.classes()),
        labels=view.row.labels,
        agreement=round(findings.agreement.alpha, 4) if findings.agreement else None,
        crowd_accuracy=round(crowd.accuracy, 4),
        edge_accuracy=round(attention * crowd.accuracy + (1 - attention) * crowd.chance, 4),
        best_workers=tuple(worker.name for worker in best if worker.name and not worker.banned),
        confusion=view.model.confusion() if isinstance(view.model, Tabled) else {},
        confidence=round(confidence_totals / cells / STEPS, 4) if cells else None,
        tolerance=float(f"{view.model.tolerance:.3g}") or None,
        subjective=view.row.subjective,
    )
