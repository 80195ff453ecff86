"""Label Studio's webhook."""

import logging
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request

from streamer.core.api.events import DEFAULT_PROJECT, DeclareView, Dropped, Item
from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.limits import MAX_NOTE_CHARS
from streamer.formats.label_studio import Delivery, read_webhook
from streamer.store.base import StoreError
from streamer.web.access import needs
from streamer.web.api.append import append, in_writer
from streamer.web.api.body import JSON, read_body
from streamer.web.api.schema import Json, returns, takes
from streamer.web.api.tasks import expect_labels
from streamer.web.lookup import ProjectName, Service
from streamer.web.replies import WebhookReceipt

# One delivery may hold 5,000 annotations with their tasks' data, and is never sent again.
MAX_WEBHOOK_BYTES = 64 * 2**20
_LISTED = 20  # causes from one delivery
_REMIND_S = 3_600.0  # a question that is out of scope comes with every annotation
_REMEMBERED = 10_000

router = APIRouter(tags=["Send"], dependencies=[needs("send")])

_logger = logging.getLogger(__name__)

Side = Annotated[str, Query(description="The field of a task's data that names a pair's member.")]


@router.post(
    "/label-studio",
    status_code=202,
    responses=returns(WebhookReceipt, 202),
    openapi_extra=takes({"type": "object"}, {"action": "TASKS_DELETED", "tasks": [{"id": 7}]}),
)
async def label_studio_webhook(
    request: Request,
    service: Service,
    project: ProjectName = DEFAULT_PROJECT,
    ground_truth: Annotated[bool, Query(description="Take ground truth for gold.")] = True,
    left: Side = "left",
    right: Side = "right",
) -> Json:
    """Receive a Label Studio webhook.

    Annotations that are created, updated or deleted become labels and retractions. What is left
    out is listed under `/v1/problems`. The body, which holds Label Studio's own credentials, is
    neither stored nor logged.
    """
    now, body = time.time(), await read_body(request, JSON, limit=MAX_WEBHOOK_BYTES)

    def read() -> Delivery:
        policy = None
        with suppress(StoreError):  # the log can take labels while the store is down
            policy = summary.policy if (summary := service.store.summary(project)) else None
        sides = left, right
        found = read_webhook(body, project, now, policy, ground_truth=ground_truth, sides=sides)
        expect_labels(service.store, found.events)
        return found

    # Label Studio shows nobody the answer, and switches off a webhook that keeps failing.
    try:
        delivery = await in_writer(request, read)
    except BadEvent as error:
        await append(request, [_dropped(project, str(error))])
        raise
    if delivery.rejected:
        count, first = len(delivery.rejected), delivery.rejected[0]
        _logger.warning("Label Studio, project %r: left out %d, first %r", project, count, first)
    told = vars(request.app.state).setdefault("label_studio_told", OrderedDict())
    dropped = [_dropped(project, cause) for cause in _causes(delivery, project, told, now)]
    await append(request, [*delivery.events, *dropped])
    accepted = sum(not isinstance(event, Item | DeclareView) for event in delivery.events)
    return Json(WebhookReceipt(accepted, delivery.rejected, delivery.out_of_scope), 202)


def _causes(
    delivery: Delivery, project: str, told: OrderedDict[tuple[str, str], float], now: float
) -> Iterator[str]:
    yield from delivery.rejected[:_LISTED]
    if more := len(delivery.rejected[_LISTED:]):
        yield f"{more:,} more annotations or answers of the same call were left out"
    for kind, count in delivery.out_of_scope.most_common(_LISTED):
        if now - told.get((project, kind), 0.0) >= _REMIND_S:
            told[project, kind] = now
            if len(told) > _REMEMBERED:
                told.popitem(last=False)
            yield (
                f"results of type {shown(kind)} cannot be labels, and are left out "
                f"({count:,} in this call; said once an hour)"
            )


def _dropped(project: str, cause: str) -> Dropped:
    text = f"Label Studio's webhook: {cause}".encode(errors="backslashreplace").decode()
    return Dropped(text[:MAX_NOTE_CHARS], project=project)
