"""What the API and the page ask of a project's read-only copy."""

from operator import attrgetter

from fastapi import HTTPException

from streamer.core.api.fields import in_view, shown
from streamer.core.api.outputs import Consensus, ItemDetail, ItemStatus, Vote
from streamer.core.api.review import ReviewItem
from streamer.core.api.teams import WorkReport
from streamer.core.project import Project
from streamer.formats.exports import Period
from streamer.store.base import ItemKey, Store
from streamer.web.inspector import Inspector
from streamer.web.lookup import item_cursor, item_key, summary_of, worker_of
from streamer.web.paging import PageWindow, ranked_page, sorted_page
from streamer.web.replies import ItemOrder, Listing


def detail_of(copies: Inspector, project: str, item: str, view: str = "") -> ItemDetail:
    """Return all that is known of an item, or raise 404."""
    if detail := copies.read(project, lambda engine: engine.detail(item, view)):
        return detail
    raise HTTPException(404, f"project {shown(project)} has no item {shown(item)}{in_view(view)}")


def backers_of(detail: ItemDetail) -> list[str]:
    """Return the workers whose labels make an item's answer."""
    counted = [vote for vote in detail.votes if vote.counted]
    return [vote.worker for vote in [v for v in counted if v.agrees is not False] or counted]


def votes_of(
    copies: Inspector,
    project: str,
    window: PageWindow,
    *,
    item: str | None = None,
    view: str | None = None,
    worker: str | None = None,
) -> Listing[Vote]:
    """Return a page of an item's or a worker's votes, those against the consensus first."""
    if item is None and worker is None:
        raise HTTPException(422, "name an item or a worker; /v1/votes.csv has every vote")
    votes = copies.read(project, lambda engine: list(engine.votes(item, view, worker)))
    if not votes and worker is not None:
        worker_of(copies.store, project, worker)
    elif not votes and item is not None:
        detail_of(copies, project, item, view or "")
    return sorted_page(votes, _vote_order, tuple[bool, str, str, str], window)


def _vote_order(vote: Vote) -> tuple[bool, str, str, str]:
    return vote.agrees is not False, vote.item, vote.view, vote.worker


def find_items(
    copies: Inspector,
    project: str,
    window: PageWindow,
    *,
    status: ItemStatus | None = None,
    q: str | None = None,
    order: ItemOrder = "name",
    descending: bool = False,
) -> Listing[Consensus]:
    """Return a page of the consensus. `q` is a part of an item's name or text, in any case."""
    q = (q or "").strip()
    if order == "name" and not (q or descending or window.before):
        return _stored_items(copies.store, project, window, status)
    part = q.casefold()

    def matching(engine: Project) -> list[Consensus]:
        described = {a.item for a in engine.items() if part in a.text.casefold()} if q else ()
        return [
            row
            for row in engine.consensus()
            if status in (None, row.status)
            and (part in row.item.casefold() or row.item in described)
        ]

    rows = copies.read(project, matching)
    if order == "name":
        return sorted_page(rows, attrgetter("item", "view"), ItemKey, window, descending)
    key = attrgetter(order, "item", "view")
    return sorted_page(rows, key, tuple[float, str, str], window, descending)


def _stored_items(
    store: Store, project: str, window: PageWindow, status: ItemStatus | None
) -> Listing[Consensus]:
    """The store keeps this one order, so it needs no copy of the project."""
    counts, limit = summary_of(store, project).items, window.limit
    rows = store.consensus(project, status, item_key(window.after), limit + 1)
    return Listing(
        rows[:limit],
        item_cursor(rows[limit - 1]) if len(rows) > limit else None,
        item_cursor(rows[0]) if rows and window.after else None,
        counts.get(status, 0) if status else sum(counts.values()),
    )


def work_of(copies: Inspector, project: str, period: Period) -> WorkReport:
    """Return the work in a period, or raise 404 for a team that has never labelled."""
    check_team(copies, project, period.team)
    return copies.read(project, lambda engine: engine.work(*period))


def check_team(copies: Inspector, project: str, team: str | None) -> None:
    """Raise 404 for a mistyped team, which would otherwise look like one that did nothing."""
    if team is not None and not copies.read(project, lambda engine: engine.work(team=team).teams):
        raise HTTPException(404, f"project {shown(project)} has no team {shown(team)}")


def review_of(copies: Inspector, project: str, window: PageWindow) -> Listing[ReviewItem]:
    """Return a page of the review queue."""
    return ranked_page(copies.read(project, Project.review), window)
