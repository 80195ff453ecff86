"""Encode the API's structs, and describe them in the OpenAPI document."""

from typing import Any

import msgspec
from starlette.responses import JSONResponse

from streamer.web.replies import Problem

COMPONENTS: dict[str, Any] = {}  # filled as the routes are declared


class Json(JSONResponse):
    """A response that holds structs."""

    def render(self, content: Any) -> bytes:
        return msgspec.json.encode(content)


def schema_of(kind: Any) -> dict[str, Any]:
    """Return a type's JSON schema, and record the structs that it refers to."""
    (schema,), named = msgspec.json.schema_components(
        [kind], ref_template="#/components/schemas/{name}"
    )
    COMPONENTS.update(named)
    return schema


def returns(kind: Any, status: int = 200) -> dict[int | str, dict[str, Any]]:
    """Return a route's `responses`, given the type of its body."""
    return {status: {"content": {"application/json": {"schema": schema_of(kind)}}}}


def returns_either(*kinds: Any) -> dict[int | str, dict[str, Any]]:
    """Return the `responses` of a route whose body is of one of several types."""
    return {200: {"content": {"application/json": {"schema": {"anyOf": [*map(schema_of, kinds)]}}}}}


def takes(schema: dict[str, Any], example: object) -> dict[str, Any]:
    """Return a route's `openapi_extra`, given the schema of the JSON that it reads."""
    content = {"application/json": {"schema": schema, "example": example}}
    return {"requestBody": {"required": True, "content": content}}


ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request was refused", **returns(Problem)[200]},
    503: {"description": "The log or the store is unreachable; try again", **returns(Problem)[200]},
}
