"""Teams and workers in a period, and the summaries that can be handed to them."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query
from starlette.responses import HTMLResponse

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.fields import shown
from streamer.core.api.limits import MAX_NAME_CHARS
from streamer.core.api.teams import Feedback, TeamReport, WorkReport
from streamer.web.access import needs
from streamer.web.api.schema import Json, returns
from streamer.web.lookup import Copies, ProjectName, WorkerName, summary_of
from streamer.web.periods import TeamPeriod, Times
from streamer.web.questions import work_of
from streamer.web.report import handout

router = APIRouter(tags=["Teams"], dependencies=[needs("read")])

TeamName = Annotated[str, Query(max_length=MAX_NAME_CHARS, description="The team's name.")]

# A file is saved rather than shown: the page's own policy would drop the styles inside it.
_SAVED = {"Content-Disposition": "attachment"}


def _team_report(
    copies: Copies, times: Times, team: TeamName, project: ProjectName = DEFAULT_PROJECT
) -> TeamReport:
    if found := copies.read(project, lambda e: e.team_report(team, times.since, times.until)):
        return found
    raise HTTPException(404, f"project {shown(project)} has no team {shown(team)}")


def _feedback(
    copies: Copies, times: Times, worker: WorkerName, project: ProjectName = DEFAULT_PROJECT
) -> Feedback:
    if found := copies.read(project, lambda e: e.feedback(worker, times.since, times.until)):
        return found
    raise HTTPException(404, f"project {shown(project)} has no worker {shown(worker)}")


@router.get("/teams", responses=returns(WorkReport))
def teams(copies: Copies, period: TeamPeriod, project: ProjectName = DEFAULT_PROJECT) -> Json:
    """Each team's and each worker's labels, accuracy, checks and time on task in a period."""
    return Json(work_of(copies, project, period))


@router.get("/team", responses=returns(TeamReport))
def team(report: Annotated[TeamReport, Depends(_team_report)]) -> Json:
    """One team's report. Without a period, it is the seven days up to the latest label."""
    return Json(report)


@router.get("/team.html", response_class=HTMLResponse)
def team_file(
    copies: Copies,
    report: Annotated[TeamReport, Depends(_team_report)],
    project: ProjectName = DEFAULT_PROJECT,
) -> HTMLResponse:
    """The same as one file, for the team's manager."""
    return HTMLResponse(handout(summary_of(copies.store, project), report), headers=_SAVED)


@router.get("/feedback", responses=returns(Feedback))
def feedback(found: Annotated[Feedback, Depends(_feedback)]) -> Json:
    """A worker's own mistakes. It is safe to show them: it names nobody, and has no gold."""
    return Json(found)


@router.get("/feedback.html", response_class=HTMLResponse)
def feedback_file(
    copies: Copies,
    found: Annotated[Feedback, Depends(_feedback)],
    project: ProjectName = DEFAULT_PROJECT,
) -> HTMLResponse:
    """The same as one file, for the worker."""
    return HTMLResponse(handout(summary_of(copies.store, project), found), headers=_SAVED)
