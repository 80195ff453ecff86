"""Items, one item's votes, the items that divide people, and the ranking."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from starlette.responses import HTMLResponse

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.limits import MAX_ITEM_CHARS
from streamer.core.api.outputs import ItemStatus
from streamer.core.project import Project
from streamer.core.reports.overall import graded_views
from streamer.formats.exports import FILES, files_for
from streamer.web.lookup import Copies, ItemName, ProjectName, ViewName, summary_of
from streamer.web.pages.frame import Rows, Viewer
from streamer.web.paging import ranked_page
from streamer.web.questions import detail_of, find_items
from streamer.web.render import divisive, rankings_of, subjective_views
from streamer.web.replies import ItemOrder

router = APIRouter()


@router.get("/items")
def items(
    screen: Viewer,
    copies: Copies,
    window: Rows,
    project: ProjectName = DEFAULT_PROJECT,
    status: ItemStatus | None = None,
    q: Annotated[str, Query(max_length=MAX_ITEM_CHARS)] = "",
    order: ItemOrder = "name",
    descending: bool = False,
) -> HTMLResponse:
    """Items, searched and sorted, and the downloads."""
    summary = summary_of(screen.store, project)
    found = find_items(
        copies, project, window, status=status, q=q, order=order, descending=descending
    )
    files = {"consensus.csv": "Each item's answer, confidence and status."}
    if graded_views(summary):
        files["overall.csv"] = "Each item's grade over its views."
    return screen.show(
        "items.html",
        summary,
        items=found,
        files=files | {name: FILES[name].about for name in files_for(summary)},
        status=status,
        q=q.strip() or None,
        order=order,
        descending=descending,
    )


@router.get("/item")
def item(
    screen: Viewer,
    copies: Copies,
    window: Rows,
    item: ItemName,
    project: ProjectName = DEFAULT_PROJECT,
    view: ViewName = "",
) -> HTMLResponse:
    """One item: what it shows, every vote, and why it has its status."""
    detail = detail_of(copies, project, item, view)
    summary = summary_of(screen.store, project)
    others = [name for name in summary.views if screen.store.item(project, item, name)]
    votes = ranked_page(detail.votes, window)
    return screen.show("item.html", summary, detail=detail, votes=votes, views=others)


@router.get("/opinions")
def opinions(
    screen: Viewer,
    copies: Copies,
    window: Rows,
    project: ProjectName = DEFAULT_PROJECT,
    view: ViewName | None = None,
) -> HTMLResponse:
    """One view's items with their distributions, those that divide people most first."""
    summary = summary_of(screen.store, project)
    views = subjective_views(summary) or [*summary.views]
    shown = next(iter(views), "") if view is None else view

    def look(engine: Project) -> dict[str, Any]:
        listing = ranked_page(divisive(engine, shown), window)
        return {"listing": listing, "details": [engine.detail(r.item, shown) for r in listing.rows]}

    return screen.show(
        "opinions.html", summary, views=views, view=shown, **copies.read(project, look)
    )


@router.get("/ranking")
def ranking(
    screen: Viewer,
    copies: Copies,
    window: Rows,
    project: ProjectName = DEFAULT_PROJECT,
    view: ViewName | None = None,
) -> HTMLResponse:
    """One view's ranking, on one scale across its pages."""
    summary = summary_of(screen.store, project)
    rankings = copies.read(project, rankings_of)
    views = [*rankings]
    shown = next(iter(views), "") if view is None else view
    ranks = rankings.get(shown, [])
    return screen.show(
        "ranking.html",
        summary,
        views=views,
        view=shown,
        has_preferences="preferences.jsonl" in files_for(summary),
        ranks=ranked_page(ranks, window),
        least=min((rank.low for rank in ranks), default=0),
        most=max((rank.high for rank in ranks), default=0),
    )
