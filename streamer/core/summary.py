"""A project at a glance, and each item's overall grade."""

from collections import Counter

import numpy as np

from streamer.core.api.outputs import Grade, ItemStatus, Summary, ViewSummary, WorkerStatus
from streamer.core.dispatch.stopping import (
    EMPTY,
    OPEN,
    SETTLED,
    STATUS_BITS,
    STATUS_MASK,
    STATUSES,
)
from streamer.core.state import State
from streamer.core.view import View
from streamer.core.workers.gold_record import unseen_gold
from streamer.methods.overall import overall_grades
from streamer.methods.replenishment import replenishment_plan


def summary_of(state: State) -> Summary:
    """Return the summary, in time that does not grow with the labels."""
    tally, items = state.tally, dict.fromkeys(ItemStatus, 0)
    further: dict[int, dict[int, int]] = {OPEN: {}, SETTLED: {}}  # by labels, how many items
    for stage, count in state.stages.items():
        if (status := stage & STATUS_MASK) != EMPTY:
            items[STATUSES[status]] += count
            further.get(status, {})[stage >> STATUS_BITS] = count
    load = tally.labels / max(len(state.worker_named), 1)
    return Summary(
        project=state.name,
        events=tally.events,
        labels=tally.labels,
        skips=tally.skips,
        gold_items=len(state.register.gold),
        gold_labels=tally.gold_labels,
        labels_saved=sum(labels * count for labels, count in further[SETTLED].items()),
        refits=tally.refits,
        items=items,
        workers={status: state.statuses[status] for status in WorkerStatus},
        open_alerts=dict(sorted(Counter(subject.kind for subject in state.alerts.open).items())),
        views={view.name: _view_summary(state, view) for view in state.views},
        plan=replenishment_plan(further[OPEN], load),
        first_gold_item=unseen_gold(state, "") if state.crowd.gold.first_due else None,
        policy=state.policy,
    )


def _view_summary(state: State, view: View) -> ViewSummary:
    facts, crowd, attention = view.facts, view.facts.crowd, state.attention
    best = (state.workers[index] for index in facts.best_workers)
    return ViewSummary(
        scale=view.book.scale,
        classes=tuple(view.book.names[code] for code in view.book.order()),
        labels=facts.labels,
        agreement=round(facts.agreement.alpha, 4) if facts.agreement else None,
        crowd_accuracy=round(crowd.accuracy, 4),
        edge_accuracy=round(attention * crowd.accuracy + (1 - attention) * crowd.chance, 4),
        best_workers=tuple(worker.name for worker in best if worker.name and not worker.banned),
    )


def overall_of(state: State) -> list[Grade]:
    """Return a grade for each item, if at least two views are on ordered scales."""
    policy, cells = state.policy, state.cells
    parts = [v for v in state.views if v.book.scale != "nominal" and v.name != policy.overall_view]
    if len(parts) < 2:
        return []
    found: dict[str, list[float]] = {}
    for column, view in enumerate(parts):
        for item, cell in view.cells.items():
            if cells.stage[cell] != EMPTY:
                value = cells.value[cell]
                number = value if view.book.scale == "numeric" else view.book.numbers[int(value)]
                found.setdefault(item, [np.nan] * len(parts))[column] = number
    if not found:
        return []
    gold = None
    if policy.overall == "regression" and policy.overall_view in state.view_named:
        view = state.view_named[policy.overall_view]
        known = [state.register.gold.get(view.cells.get(item, -1)) for item in found]
        gold = np.array([view.book.read(each.label).number if each else np.nan for each in known])
    grades = overall_grades(np.array(list(found.values())), gold).tolist()
    return [Grade(item, float(f"{grade:.10g}")) for item, grade in zip(found, grades, strict=True)]
