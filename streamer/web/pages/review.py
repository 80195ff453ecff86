"""The Review screen, on the queue or on the audit's sample, and the audit's result."""

from typing import NamedTuple

from anyio.to_thread import run_sync
from fastapi import APIRouter, Request
from msgspec import Struct
from starlette.responses import HTMLResponse

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.outputs import ItemDetail, Summary
from streamer.core.api.review import AUDIT_REASON, Doubt, ReviewItem
from streamer.core.project import Project
from streamer.store.base import ItemKey
from streamer.web.access import needs
from streamer.web.api.body import JSON, decode_json, read_body
from streamer.web.ballot import Ballot, ballot_of
from streamer.web.inspector import Inspector
from streamer.web.lookup import Copies, ItemName, ProjectName, ViewName, summary_of
from streamer.web.pages.frame import ROWS, Viewer, page
from streamer.web.questions import take_review

CARDS = 6  # held for one expert at a time

router = APIRouter()


class Desk(Struct):
    """What one open Review screen asks for."""

    tab: str
    first: ItemKey | None = None  # an item that the expert chose
    skip: list[ItemKey] = []


class Card(NamedTuple):
    """One item as it is put before an expert."""

    detail: ItemDetail
    ballot: Ballot
    doubt: Doubt | None
    why: str
    ruling_reason: str
    blind: bool


@router.get("/review")
def review(
    screen: Viewer,
    copies: Copies,
    project: ProjectName = DEFAULT_PROJECT,
    audit: bool = False,
    only: Doubt | None = None,
    item: ItemName | None = None,
    view: ViewName = "",
) -> HTMLResponse:
    """The expert's desk. A caller who may not rule sees the head of the queue."""
    summary = summary_of(screen.store, project)
    queue = (
        []
        if screen.caller.may("review")
        else copies.read(project, lambda engine: engine.review(ROWS, only))
    )
    return screen.show(
        "review.html",
        summary,
        path="audit" if audit else "review",
        audit="true" if audit else None,
        only=only,
        first=(item, view) if item else None,
        queue=queue,
    )


@router.post("/review/cards", dependencies=[needs("review")])
async def cards(
    request: Request,
    copies: Copies,
    project: ProjectName = DEFAULT_PROJECT,
    audit: bool = False,
    only: Doubt | None = None,
) -> HTMLResponse:
    """The next items that no other expert holds."""
    desk: Desk = decode_json(await read_body(request, JSON), Desk)

    def render() -> HTMLResponse:
        summary = summary_of(copies.store, project)
        found = _cards(copies, summary, desk, audit, only)
        return page(request, "review_cards.html", project, summary, cards=found)

    return await run_sync(render)


@router.get("/audit")
def audit(screen: Viewer, copies: Copies, project: ProjectName = DEFAULT_PROJECT) -> HTMLResponse:
    """The accuracy of the delivered labels, overall and by class."""
    audits = copies.read(project, Project.audit)
    return screen.show("audit.html", summary_of(screen.store, project), audits=audits)


def _cards(
    copies: Inspector, summary: Summary, desk: Desk, audit: bool, only: Doubt | None
) -> list[Card]:
    project = summary.project
    taken = take_review(copies, copies.store, project, desk.tab, CARDS, audit, desk.skip, only)
    rows: dict[ItemKey, ReviewItem | None] = {desk.first: None} if desk.first else {}
    rows |= {(row.item, row.view): row for row in taken}
    details = copies.read(project, lambda engine: [engine.detail(*key) for key in rows])
    return [
        _card(summary, detail, row)
        for detail, row in zip(details, rows.values(), strict=True)
        if detail
    ]


def _card(summary: Summary, detail: ItemDetail, row: ReviewItem | None) -> Card:
    view = summary.views.get(detail.view)
    classes = view.classes if view else summary.policy.classes_of(detail.view)
    is_open = not summary.policy.classes_of(detail.view)
    if row and row.doubt is Doubt.AUDIT:
        # Nobody could match spans, boxes or a number exactly without seeing them.
        blind = detail.scale in ("nominal", "ordinal", "tags", "pair")
        ballot = ballot_of(detail, classes, is_open, blind)
        return Card(detail, ballot, row.doubt, "Drawn at random.", AUDIT_REASON, blind)
    ballot = ballot_of(detail, classes, is_open)
    doubt, why = (row.doubt, row.reason) if row else (None, detail.why)
    return Card(detail, ballot, doubt, why, "", False)
