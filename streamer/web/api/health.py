"""What Prometheus and an orchestrator poll."""

from fastapi import APIRouter, HTTPException
from starlette.responses import PlainTextResponse

from streamer.web.access import needs
from streamer.web.api.schema import Json, returns
from streamer.web.lookup import Service

router = APIRouter(tags=["Operate"])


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


@router.get("/metrics", dependencies=[needs("read")], response_class=PlainTextResponse)
def metrics(service: Service) -> PlainTextResponse:
    """Prometheus metrics. They name projects, so they need the read token."""
    body, content_type = service.metrics()
    return PlainTextResponse(body, media_type=content_type)
