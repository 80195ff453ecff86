"""Show the OpenAPI document as a page that loads nothing from other hosts."""

import json
import re
from typing import Any

from fastapi import APIRouter, Request
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse

from streamer.web.pages import page

router = APIRouter(include_in_schema=False)


@router.get("/docs")
def reference(request: Request) -> HTMLResponse:
    """Every route, with a form to try those that read, and every type."""
    document = request.app.openapi()
    groups: dict[str, list[tuple[str, str, Any]]] = {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            groups.setdefault(operation["tags"][0], []).append((method, path, operation))
    return page(
        request, "reference.html", document=document, groups=groups, prose=_prose, code=_code
    )


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _code(value: object) -> Markup:
    return escape(json.dumps(value))
