"""The live page. Each view is rendered whole, and static/live.js fetches it again as it changes."""

from fastapi import APIRouter

from streamer.web.access import needs
from streamer.web.pages import items, projects, review, workers
from streamer.web.pages.frame import page

__all__ = ["page", "router"]

router = APIRouter(include_in_schema=False)
router.include_router(projects.across_projects, dependencies=[needs("read", any_project=True)])
for _part in (projects, workers, items, review):
    router.include_router(_part.router, dependencies=[needs("read")])
