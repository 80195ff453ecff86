"""The Review screen, on the queue or on the audit's sample, and the audit's result."""

from typing import Annotated, Any, NamedTuple

from anyio.to_thread import run_sync
from fastapi import APIRouter, Request, Response
from msgspec import Meta, Struct, to_builtins
from starlette.responses import HTMLResponse

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.outputs import ItemDetail, ItemStatus, Summary
from streamer.core.api.review import Doubt, ReviewItem
from streamer.core.project import Project
from streamer.store.base import ItemKey
from streamer.web.access import needs
from streamer.web.api.body import JSON, decode_json, read_body, read_struct
from streamer.web.holds import audits_of, release, take_review
from streamer.web.keys import KEYS, keys_for
from streamer.web.kinds import kind_of
from streamer.web.kinds.base import Display, Option, in_force
from streamer.web.lookup import Copies, ItemName, ProjectName, Service, ViewName, summary_of
from streamer.web.pages.frame import ROWS, Viewer, page
from streamer.web.questions import backers_of

CARDS = 6  # held for one expert at a time

_FILTERS = (Doubt.DISPUTED, Doubt.SUSPECT_GOLD, Doubt.BLOCS)

router = APIRouter()


class Release(Struct):
    """Items that a browser tab no longer works on."""

    tab: str
    items: Annotated[list[ItemKey], Meta(max_length=100)]


class CardsWanted(Struct):
    """What one open Review screen asks for."""

    tab: str
    first: ItemKey | None = None  # an item that the expert chose
    skip: list[ItemKey] = []
    keys: dict[str, dict[str, str]] = {}  # by view, the key that each class has had
    anyway: bool = False  # items that others hold are wanted too


class Card(NamedTuple):
    """One item as it is put before an expert."""

    detail: ItemDetail
    kind: Display
    options: list[Option]
    keys: dict[str, str]
    keeps_keys: bool  # every item of the view has these options
    may_type: bool
    doubt: Doubt | None
    why: str
    blind: bool  # it hides what the crowd said

    @property
    def state(self) -> dict[str, Any]:
        """What static/review.js needs to know."""
        detail = self.detail
        return {
            "key": [detail.item, detail.view],
            "answer": None if self.blind else in_force(detail),
            "pick": self.kind.pick,
            "drawn": self.doubt is Doubt.AUDIT,
            "backers": [] if self.blind or detail.ruling or detail.gold else backers_of(detail),
            "ruling": to_builtins(detail.ruling),
            "gold": detail.gold,
            "keys": self.keys if self.keeps_keys else {},
        }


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
    """The Review screen. A caller who may not rule sees the head of the queue."""
    summary = summary_of(screen.store, project)

    def look(engine: Project) -> dict[str, Any]:
        blocs = summary.blocs and engine.review(1, Doubt.BLOCS)
        counts = summary.items.get(ItemStatus.DISPUTED), summary.suspect_gold, blocs
        return {
            "queue": [] if screen.caller.may("review") else engine.review(ROWS, only),
            "filters": [f for f, has in zip(_FILTERS, counts, strict=True) if has or f is only],
            "guidelines": engine.guidelines(),
        }

    return screen.show(
        "review.html",
        summary,
        path="audit" if audit else "review",
        audit="true" if audit else None,
        only=only,
        first=(item, view) if item else None,
        **copies.read(project, look),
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
    asked: CardsWanted = decode_json(await read_body(request, JSON), CardsWanted)

    def render() -> HTMLResponse:
        summary = summary_of(copies.store, project)
        taken = take_review(
            copies,
            project,
            asked.tab,
            CARDS,
            audit=audit,
            skip=asked.skip,
            only=only,
            anyway=asked.anyway,
        )
        rows: dict[ItemKey, ReviewItem | None] = {asked.first: None} if asked.first else {}
        rows |= {(row.item, row.view): row for row in taken.rows}
        details = copies.read(project, lambda engine: [engine.detail(*key) for key in rows])
        found = [
            _card(summary, detail, row, asked.keys.get(detail.view, {}))
            for detail, row in zip(details, rows.values(), strict=True)
            if detail
        ]
        held = taken.held_by_others
        return page(request, "review_cards.html", project, summary, cards=found, held=held)

    return await run_sync(render)


@router.post("/review/release", status_code=204, dependencies=[needs("review")])
async def release_cards(
    request: Request, service: Service, project: ProjectName = DEFAULT_PROJECT
) -> Response:
    """Give back items that were skipped, or that a tab held when it closed."""
    asked = await read_struct(request, Release)
    await run_sync(release, service.store, project, asked.tab, asked.items)
    return Response(status_code=204)


@router.get("/audit")
def audit(screen: Viewer, copies: Copies, project: ProjectName = DEFAULT_PROJECT) -> HTMLResponse:
    """The accuracy of the delivered labels, overall and by class."""
    audits = audits_of(copies, project)
    return screen.show("audit.html", summary_of(screen.store, project), audits=audits)


def _card(
    summary: Summary, detail: ItemDetail, row: ReviewItem | None, earlier_keys: dict[str, str]
) -> Card:
    kind, declared = kind_of(detail.scale), summary.policy.classes_of(detail.view)
    classes = view.classes if (view := summary.views.get(detail.view)) else declared
    options = kind.options(detail, classes)
    has_all = kind.has_classes and len(classes) <= len(KEYS)
    labels = [option.label for option in options]
    keys = dict(zip(labels, KEYS, strict=False))
    if kind.has_classes:
        keys = keys_for(labels, earlier_keys if has_all else {})
    may_type = bool(kind.field_title) and not (has_all and declared)
    doubt, why = (row.doubt, row.reason) if row else (None, detail.why)
    # A lone label is there to be accepted or rejected, so it is shown.
    blind = doubt is Doubt.AUDIT and kind.can_be_blind and len(detail.votes) > 1
    why = "Drawn at random." if doubt is Doubt.AUDIT else why
    return Card(detail, kind, options, keys, has_all, may_type, doubt, why, blind)
