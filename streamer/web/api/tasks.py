"""Hand out tasks."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request

from streamer.core.api.events import DEFAULT_PROJECT, Event, Label
from streamer.core.api.policy import WorkerKind
from streamer.routing.choice import next_task, paused
from streamer.routing.task import Task
from streamer.store.base import Store, StoreError
from streamer.web.access import needs
from streamer.web.api.schema import Json, returns
from streamer.web.lookup import ItemName, ProjectName, Service, WorkerName, summary_of
from streamer.web.replies import Released

SENT_S = 600.0  # how long a label that has been sent counts as in flight

router = APIRouter(tags=["Tasks"], dependencies=[needs("send")])

Kind = Annotated[WorkerKind | None, Query(description="Of a worker who has given no label yet.")]
More = Annotated[bool, Query(description="Reserve another task, beside those that are held.")]


@router.post("/next", responses=returns(Task))
def next_item(
    request: Request,
    service: Service,
    worker: WorkerName,
    project: ProjectName = DEFAULT_PROJECT,
    kind: Kind = None,
    more: More = False,
) -> Json:
    """Return the task that a worker holds, or else reserve their next one.

    A banned worker is refused, gold is slipped in when it is due, and no worker gets an item twice.
    Without an item, `reason` says why, and `retry` whether labels in flight may yet lead to one.
    """
    store, cursors = service.store, request.app.state.bookmarks
    summary, records = summary_of(store, project), partial(store.worker, project)
    if store.is_held(project):
        return Json(paused(summary, records, worker))
    queues = store.task_queues(project)
    return Json(next_task(queues, cursors, summary, records, worker, time.time(), kind, more))


@router.post("/release", responses=returns(Released))
def release(
    service: Service, worker: WorkerName, item: ItemName, project: ProjectName = DEFAULT_PROJECT
) -> Json:
    """Give a reserved item back, for another worker to take."""
    worker = summary_of(service.store, project).policy.merge.workers.get(worker, worker)
    return Json(Released(service.store.task_queues(project).release(worker, item, time.time())))


def expect_labels(store: Store, events: Sequence[Event]) -> None:
    """Count labels that are about to be appended towards what their items need."""
    pairs: dict[str, list[tuple[str, str]]] = {}
    for event in events:
        if type(event) is Label:
            pairs.setdefault(event.project, []).append((event.item, event.worker))
    with suppress(StoreError):  # labels are taken while the store is away
        for project, sent in pairs.items():
            store.task_queues(project).expect(sent, time.time() + SENT_S)
