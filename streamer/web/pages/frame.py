"""What surrounds every view: its links, its tabs, and the trouble that shows on all of them."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Request
from starlette.responses import HTMLResponse

from streamer.core.api.outputs import Summary
from streamer.store.base import Store
from streamer.web.access import Caller, sessions_of
from streamer.web.lookup import Cursor
from streamer.web.paging import PageWindow
from streamer.web.problems import Trouble, trouble_of
from streamer.web.render import tabs_of, templates
from streamer.web.tokens import Grant

ROWS = 50

_OUTER_TABS = [("", "Projects"), ("problems", "Problems"), ("docs", "API")]


def page(
    request: Request,
    template: str,
    project: str | None = None,
    summary: Summary | None = None,
    **view: Any,
) -> HTMLResponse:
    """Render a template whose links stay within the project. It reads nothing from the store."""

    def link(path: str, anchor: str = "", **query: object) -> str:
        given = {k: v for k, v in {"project": project, **query}.items() if v is not None}
        return f"/{path}{'?' if given else ''}{urlencode(given)}{'#' if anchor else ''}{anchor}"

    caller: Grant | None = getattr(request.state, "caller", None)
    frame = {
        "link": link,
        "project": project,
        "summary": summary,
        "tabs": [*tabs_of(summary), ("problems", "Problems")] if summary else _OUTER_TABS,
        "path": request.url.path[1:],
        "signed_in": bool(caller and caller.token and sessions_of(request)),
        "image_hosts": request.app.state.image_hosts,
        "trouble": Trouble(),
        "token_name": caller.name if caller else "",
        "may_review": bool(caller and caller.may("review")),
        "may_decide": bool(caller and caller.may("admin")),
    }
    return HTMLResponse(templates.get_template(template).render(frame | view))


class Screen:
    """Renders a whole view for a caller who may read."""

    def __init__(self, request: Request, caller: Caller) -> None:
        self.request = request
        self.store: Store = request.app.state.backend.store
        self.caller = caller

    def show(
        self, template: str, summary: Summary | None, project: str | None = None, **view: Any
    ) -> HTMLResponse:
        """Render a view of the summary's project, of one that has no summary yet, or of all."""
        project = summary.project if summary else project
        trouble = trouble_of(self.store, self.caller, project)
        return page(self.request, template, project, summary, trouble=trouble, **view)


async def _window(after: Cursor = None, before: Cursor = None) -> PageWindow:
    return PageWindow(after, before, ROWS)


Viewer = Annotated[Screen, Depends()]
Rows = Annotated[PageWindow, Depends(_window)]
