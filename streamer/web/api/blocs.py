"""Workers who err together, and models that label beside people."""

import time

from anyio.to_thread import run_sync
from fastapi import APIRouter, HTTPException, Request
from msgspec.structs import replace

from streamer.core.api.blocs import Bloc, ModelReport
from streamer.core.api.events import DEFAULT_PROJECT, Action, Override
from streamer.core.api.fields import shown
from streamer.core.api.outputs import WorkerRecord, WorkerStatus
from streamer.core.project import Project
from streamer.web.access import Caller, needs, signer
from streamer.web.api.append import enact, overtaken
from streamer.web.api.body import read_struct
from streamer.web.api.schema import Json, returns, schema_of, takes
from streamer.web.blocs import is_undoable, mark_of
from streamer.web.lookup import BlocName, Copies, ProjectName
from streamer.web.paging import Paged, ranked_page
from streamer.web.replies import BlocDecision, Listing, Receipt

router = APIRouter(tags=["Blocs and models"], dependencies=[needs("read")])

_EXAMPLE = {"action": "ban", "by": "review team", "reason": "They copy one another."}


@router.get("/blocs", responses=returns(Listing[Bloc]))
def blocs(copies: Copies, window: Paged, project: ProjectName = DEFAULT_PROJECT) -> Json:
    """A page of the groups of workers who count as one source."""
    return Json(ranked_page(copies.read(project, Project.blocs), window))


@router.get("/models", responses=returns(Listing[ModelReport]))
def models(copies: Copies, window: Paged, project: ProjectName = DEFAULT_PROJECT) -> Json:
    """A page of the models: each one's accuracy and confusions, and how it compares with people."""
    return Json(ranked_page(copies.read(project, Project.models), window))


@router.post(
    "/blocs/overrides",
    status_code=202,
    dependencies=[needs("admin")],
    responses=returns(Receipt, 202),
    openapi_extra=takes(schema_of(BlocDecision), _EXAMPLE),
)
async def override_bloc(
    request: Request,
    copies: Copies,
    caller: Caller,
    bloc: BlocName,
    project: ProjectName = DEFAULT_PROJECT,
) -> Json:
    """Ban or trust every member of a bloc, or undo that. `accepted` counts the workers.

    An undo puts each member back as they were, unless something has been decided about them since.
    """
    asked = await read_struct(request, BlocDecision)
    asked = replace(asked, by=signer(caller, asked.by))
    events = await run_sync(copies.read, project, lambda engine: _overrides(engine, bloc, asked))
    return Json(await enact(request, *events), 202)


def _overrides(engine: Project, bloc: str, asked: BlocDecision) -> list[Override]:
    steps: list[tuple[WorkerRecord, Action]]
    if asked.action == "undo":
        steps = [(record, "undo") for record in engine.workers() if is_undoable(record, bloc)]
        reason, nothing = f"Undone for bloc {bloc}: {asked.reason}", "has no decision to undo"
    else:
        members = _members(engine, bloc, asked.members)
        steps = [
            (record, asked.action) for record in members if _decision_on(record) != asked.action
        ]
        reason = mark_of(bloc) + asked.reason
        nothing = f"is {'banned' if asked.action == 'ban' else 'trusted'} already"
    for worker, decisions in (asked.expect or {}).items():
        if (now := engine.worker(worker)) and now.decisions != decisions:
            raise overtaken(now)
    if not steps:
        raise HTTPException(409, f"bloc {shown(bloc)} {nothing}")
    said = asked.by, reason, time.time(), asked.message
    return [
        Override(record.worker, action, *said, record.decisions, project=engine.name)
        for record, action in steps
    ]


def _members(engine: Project, name: str, expected: list[str] | None) -> list[WorkerRecord]:
    bloc = next((each for each in engine.blocs() if each.bloc == name), None)
    if bloc is None:
        raise HTTPException(404, f"project {shown(engine.name)} has no bloc {shown(name)}")
    if expected is not None and set(expected) != set(bloc.members):
        raise HTTPException(
            409, f"the members of bloc {shown(name)} have changed since you opened it"
        )
    return [record for member in bloc.members if (record := engine.worker(member))]


def _decision_on(record: WorkerRecord) -> Action | None:
    return "ban" if record.status is WorkerStatus.BANNED else "trust" if record.trusted else None
