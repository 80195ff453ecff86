"""What surrounds every view: its links, its tabs, and the trouble that shows on all of them."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode

from fastapi import Depends, Request
from starlette.responses import HTMLResponse

from streamer.core.api.outputs import Summary
from streamer.store.base import KEPT_REJECTED, HeldProject, Store
from streamer.web.access import Caller, sessions_of
from streamer.web.lookup import Cursor
from streamer.web.paging import Window
from streamer.web.render import tabs_of, templates

ROWS = 50

_OUTER_TABS = [("", "Projects"), ("problems", "Problems"), ("docs", "API")]


class Trouble(NamedTuple):
    """What has gone wrong in one project, or in all."""

    rejected: int = 0
    refused: int = 0
    held: Sequence[HeldProject] = ()

    @property
    def total(self) -> int:
        """The figure on the Problems tab."""
        return self.rejected + self.refused + len(self.held)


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

    frame = {
        "link": link,
        "project": project,
        "summary": summary,
        "tabs": [*tabs_of(summary), ("problems", "Problems")] if summary else _OUTER_TABS,
        "path": request.url.path[1:],
        "signed_in": bool(request.app.state.tokens and sessions_of(request)),
        "image_hosts": request.app.state.image_hosts,
        "trouble": Trouble(),
        "may_decide": False,
    }
    return HTMLResponse(templates.get_template(template).render(frame | view))


class Screen:
    """Renders a whole view for a caller who may read."""

    def __init__(self, request: Request, caller: Caller) -> None:
        self.request = request
        self.store: Store = request.app.state.backend.store
        self.may_decide = caller == "admin"

    def show(
        self, template: str, summary: Summary | None, project: str | None = None, **view: Any
    ) -> HTMLResponse:
        """Render a view of the summary's project, of one that has no summary yet, or of all."""
        store, project = self.store, summary.project if summary else project
        trouble = Trouble(
            store.rejected_total(project),
            len(store.refused(project, KEPT_REJECTED)),
            [each for each in store.held() if project in (None, each.project)],
        )
        view |= {"trouble": trouble, "may_decide": self.may_decide}
        return page(self.request, template, project, summary, **view)


async def _window(after: Cursor = None, before: Cursor = None) -> Window:
    return Window(after, before, ROWS)


Viewer = Annotated[Screen, Depends()]
Rows = Annotated[Window, Depends(_window)]
