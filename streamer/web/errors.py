"""Turn whatever a route raises into a JSON problem, or a page for a browser."""

import logging
from functools import partial

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.fields import BadEvent
from streamer.log.base import LogError
from streamer.store.base import StoreError
from streamer.web.api.append import in_writer
from streamer.web.api.body import BadBatch
from streamer.web.api.schema import Json
from streamer.web.pages import page
from streamer.web.problems import note_refused_post
from streamer.web.replies import Problem

HANDLED = (
    HTTPException,
    RequestValidationError,
    ClientDisconnect,
    BadEvent,
    BadBatch,
    LogError,
    StoreError,
)

_FOR_PROGRAMS = ("/v1/", "/health/", "/metrics", "/session")
_INTAKE = ("/v1/events", "/v1/label-studio")
_logger = logging.getLogger(__name__)


async def explain(request: Request, error: Exception) -> Response:
    """Answer with the cause of one of the HANDLED errors."""
    refusal = _as_http(error)
    status, message = refusal.status_code, refusal.detail
    if request.url.path in _INTAKE and status in (413, 415, 422):
        project = request.query_params.get("project", DEFAULT_PROJECT)
        store, caller = request.app.state.backend.store, request.state.caller
        batch = error if isinstance(error, BadBatch) else None
        await in_writer(request, partial(note_refused_post, store, caller, project, message, batch))
    response: Response
    if request.url.path.startswith(_FOR_PROGRAMS):
        response = Json(Problem(message, error.rows if isinstance(error, BadBatch) else []))
    elif status == 401:
        response = page(request, "sign_in.html")
    else:
        response = page(request, "error.html", status=status, message=message)
    response.status_code = status
    response.headers.update(refusal.headers or {})
    return response


def _as_http(error: Exception) -> HTTPException:
    match error:
        case HTTPException():
            return error
        case RequestValidationError():
            causes = (f"{cause['loc'][-1]}: {cause['msg']}" for cause in error.errors())
            return HTTPException(422, "; ".join(causes))
        case ClientDisconnect():
            return HTTPException(400, "the body was cut short")
        case LogError() | StoreError():
            # The cause names internal addresses, so it is for the operator and not the caller.
            _logger.warning("answered 503: %s", error)
            part = "log" if isinstance(error, LogError) else "store"
            message = f"the {part} is unavailable; send the same request again"
            return HTTPException(503, message, {"Retry-After": "1"})
    return HTTPException(422, str(error))
