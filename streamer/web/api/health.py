"""What Prometheus and an orchestrator poll."""

import re

from fastapi import APIRouter, HTTPException
from starlette.responses import PlainTextResponse

from streamer.web.access import Caller, needs
from streamer.web.api.schema import Json, returns
from streamer.web.lookup import Service

router = APIRouter(tags=["Operate"])

_LABEL = re.compile(rb'(\w+)="((?:[^"\\]|\\.)*)"')


@router.get("/health/live", responses=returns(dict[str, bool]))
async def live(service: Service) -> Json:
    """Is the consumer turning? If not, restart the process."""
    if not service.live():
        raise HTTPException(503, "the consumer has stopped")
    return Json({"live": True})


@router.get("/health/ready", responses=returns(dict[str, bool]))
def ready(service: Service) -> Json:
    """Can this replica answer lookups? It can while the log is down, but not without the store."""
    if not service.ready():
        raise HTTPException(503, "the consumer is starting")
    service.store.position(0)
    return Json({"ready": True})


@router.get(
    "/metrics", dependencies=[needs("read", any_project=True)], response_class=PlainTextResponse
)
def metrics(service: Service, caller: Caller) -> PlainTextResponse:
    """Prometheus metrics. A token for some projects gets only the series of those."""
    body, content_type = service.metrics()
    if caller.projects is not None:
        body = _series_of(body, caller.projects)
    return PlainTextResponse(body, media_type=content_type)


def _series_of(body: bytes, projects: tuple[str, ...]) -> bytes:
    """The service's own series go too, since they add up every project's work."""
    escapes = str.maketrans({"\\": r"\\", "\n": r"\n", '"': r"\""})
    own = {name.translate(escapes).encode() for name in projects}
    return b"".join(
        line + b"\n"
        for line in body.split(b"\n")
        if line.startswith(b"#") or dict(_LABEL.findall(line)).get(b"project") in own
    )
