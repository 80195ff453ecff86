"""Put the API and the page together."""

import threading
from importlib.metadata import version
from typing import Any

from anyio import CapacityLimiter
from fastapi import FastAPI
from starlette.staticfiles import StaticFiles

from streamer.routing.search import SearchCursors
from streamer.web import access, errors, pages, reference
from streamer.web.api import (
    alerts,
    blocs,
    control,
    export,
    health,
    label_studio,
    read,
    review,
    rulings,
    send,
    tasks,
    teams,
)
from streamer.web.api.schema import COMPONENTS, ERRORS
from streamer.web.backend import Backend
from streamer.web.guard import Guard
from streamer.web.inspector import Inspector
from streamer.web.priority import LookupPriority
from streamer.web.settings import WebSettings
from streamer.web.tokens import Tokens

_WRITER_THREADS = 8


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        schemas = document["components"].setdefault("schemas", {})
        schemas.update(COMPONENTS)
        # A struct's tag is always written, but a label may be sent without it.
        required = [name for name in COMPONENTS["Label"]["required"] if name != "type"]
        schemas["Label"] = COMPONENTS["Label"] | {"required": required}
        return document


def create_app(backend: Backend, settings: WebSettings) -> FastAPI:
    """Return the ASGI app. Setting `app.state.closing` ends its event streams."""
    app = _App(
        title="streamer",
        summary="Send labels, ask who may work, read results and decide appeals.",
        version=version("streamer"),
        docs_url=None,  # FastAPI's own pages load their scripts from another host
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(errors.HANDLED, errors.explain),
    )
    app.state.backend = backend
    app.state.inspector = Inspector(backend.store)
    app.state.bookmarks = SearchCursors()
    app.state.tokens = tokens = Tokens(settings.tokens, settings.tokens_file)
    app.state.image_hosts = settings.image_hosts
    app.state.closing = threading.Event()
    app.state.writers = CapacityLimiter(_WRITER_THREADS)
    app.add_middleware(Guard, has_tokens=tokens.required, image_hosts=settings.image_hosts)
    app.add_middleware(LookupPriority)
    for part in (
        tasks,
        read,
        review,
        rulings,
        teams,
        blocs,
        export,
        alerts,
        send,
        label_studio,
        control,
    ):
        app.include_router(part.router, prefix="/v1", responses=ERRORS)
    app.include_router(read.across_projects, prefix="/v1", responses=ERRORS)
    app.include_router(health.router, responses=ERRORS)
    for router in (pages.router, reference.router, access.router):
        app.include_router(router)
    app.mount("/static", StaticFiles(packages=[("streamer.web", "static")]))
    return app
