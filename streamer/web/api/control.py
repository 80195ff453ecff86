"""Decisions that only an administrator makes. Each waits until the results show it."""

import time
from typing import Annotated, Any

from anyio.to_thread import run_sync
from fastapi import APIRouter, HTTPException, Query, Request

from streamer.core.api.events import (
    DEFAULT_PROJECT,
    DeleteProject,
    Erase,
    Guideline,
    Override,
    SetPolicy,
    UpdatePolicy,
)
from streamer.core.api.fields import shown
from streamer.core.api.limits import MAX_EVENT_BYTES
from streamer.core.api.policy import Policy
from streamer.formats.wire import decode_event, encode_event
from streamer.web.access import Caller, needs, signer
from streamer.web.api.append import enact, overtaken
from streamer.web.api.body import JSON, decode_json, read_body, read_struct
from streamer.web.api.schema import Json, returns, schema_of, takes
from streamer.web.lookup import ProjectName, Service, WorkerName, summary_of, worker_of
from streamer.web.replies import GuidelineChange, Receipt, Removal, WorkerDecision

router = APIRouter(tags=["Control"], dependencies=[needs("admin")], responses=returns(Receipt, 202))

_EXAMPLE = {"action": "unban", "by": "review team", "reason": "The instructions were unclear."}


@router.post(
    "/overrides", status_code=202, openapi_extra=takes(schema_of(WorkerDecision), _EXAMPLE)
)
async def override(
    request: Request,
    service: Service,
    caller: Caller,
    worker: WorkerName,
    project: ProjectName = DEFAULT_PROJECT,
) -> Json:
    """Ban, unban, trust or untrust a worker, undo that, or let them retry the qualification.

    An unban restores the worker's votes and sets the old evidence aside. A trusted worker is never
    banned by streamer. Who decided and why is kept in the worker's history, and a banned worker is
    told only `message`. 409 if `expect` is given, and is no longer the record's `decisions`.
    """
    asked = await read_struct(request, WorkerDecision)
    said = signer(caller, asked.by), asked.reason, time.time(), asked.message, asked.expect
    event = Override(worker, asked.action, *said, project=project)
    record = await run_sync(service.store.worker, project, worker)
    if record and asked.expect not in (None, record.decisions):
        raise overtaken(record)
    return Json(await enact(request, event), 202)


@router.put(
    "/policy", status_code=202, openapi_extra=takes(schema_of(Policy), {"bans": {"shadow": True}})
)
async def set_policy(request: Request, project: ProjectName = DEFAULT_PROJECT) -> Json:
    """Replace the project's policy.

    Whatever the body leaves out goes back to its default.
    """
    policy = decode_json(await read_body(request, JSON, limit=MAX_EVENT_BYTES), Any)
    event = SetPolicy(policy, project=project)
    # With its defaults filled in, the event may have outgrown what the consumer reads.
    return Json(await enact(request, decode_event(encode_event(event))), 202)


@router.patch(
    "/policy", status_code=202, openapi_extra=takes({"type": "object"}, {"bans": {"shadow": True}})
)
async def update_policy(request: Request, project: ProjectName = DEFAULT_PROJECT) -> Json:
    """Change the settings that the body gives, and keep the rest. A null restores a default."""
    changes = decode_json(await read_body(request, JSON, limit=MAX_EVENT_BYTES), Any)
    event = UpdatePolicy(changes, project=project)
    return Json(await enact(request, decode_event(encode_event(event))), 202)


@router.post(
    "/guidelines",
    status_code=202,
    openapi_extra=takes(schema_of(GuidelineChange), {"version": "2", "classes": ["fox"]}),
)
async def change_guideline(
    request: Request, service: Service, project: ProjectName = DEFAULT_PROJECT
) -> Json:
    """Put a new version of the instructions in force. A view that it names must exist."""
    asked = await read_struct(request, GuidelineChange)
    summary = await run_sync(summary_of, service.store, project)
    views = {*summary.views, *summary.policy.views}
    for view in set(asked.views) - views:
        raise HTTPException(422, f"project {shown(project)} has no view {shown(view)}")
    said = asked.note, tuple(asked.classes), tuple(asked.views), time.time()
    return Json(await enact(request, Guideline(asked.version, *said, project=project)), 202)


@router.delete("/worker", status_code=202, responses=returns(Removal, 202))
async def erase_worker(
    request: Request,
    service: Service,
    worker: WorkerName,
    project: ProjectName,
    unseen: Annotated[bool, Query(description="Allow a worker who has no record.")] = False,
) -> Json:
    """Erase a worker's name, votes, record, prior, reservations and alerts, for good.

    One who has only taken or skipped tasks has no record, and needs `unseen`.
    """
    if unseen:
        await run_sync(summary_of, service.store, project)
    else:
        await run_sync(worker_of, service.store, project, worker)
    return await _remove(request, service, Erase(worker, project=project))


@router.delete("/project", status_code=202, responses=returns(Removal, 202))
async def delete_project(request: Request, service: Service, project: ProjectName) -> Json:
    """Delete a project and all its results, for good."""
    await run_sync(summary_of, service.store, project)
    return await _remove(request, service, DeleteProject(project=project))


async def _remove(request: Request, service: Service, event: Erase | DeleteProject) -> Json:
    receipt = await enact(request, event)
    return Json(Removal(receipt.accepted, receipt.applied, service.log.remains), 202)
