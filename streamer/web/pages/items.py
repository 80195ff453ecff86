"""Items, one item's votes, and the ranking of things compared in pairs."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import HTMLResponse

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.limits import MAX_ITEM_CHARS
from streamer.core.api.outputs import ItemStatus
from streamer.core.reports.overall import graded_views
from streamer.formats.exports import files_for
from streamer.web.lookup import Copies, ItemName, ProjectName, ViewName, summary_of
from streamer.web.pages.frame import Rows, Viewer
from streamer.web.paging import ranked_page
from streamer.web.questions import detail_of, find_items
from streamer.web.render import ranked_views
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
    grades = ["overall.csv"] if graded_views(summary) else []
    return screen.show(
        "items.html",
        summary,
        items=found,
        files=["consensus.csv", *grades, *files_for(summary)],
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
    views = ranked_views(summary)
    shown = next(iter(views), "") if view is None else view
    ranks = copies.read(project, lambda engine: engine.ranking(shown))
    return screen.show(
        "ranking.html",
        summary,
        views=views,
        view=shown,
        ranks=ranked_page(ranks, window),
        least=min((rank.low for rank in ranks), default=0),
        most=max((rank.high for rank in ranks), default=0),
    )
