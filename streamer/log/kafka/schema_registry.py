"""Records in Confluent's wire format: a zero byte, a four-byte schema id, then the payload."""

import io
from typing import Any
from urllib.parse import quote

import httpx
import msgspec

from streamer.core.api.fields import BadEvent
from streamer.log.base import LogError

MAGIC = b"\0"

_HEADER_BYTES = 5
_TIMEOUT_S = 5.0
_NO_SUCH_SCHEMA = {40401, 40402, 40403}  # the registry's codes: subject, version and id
_to_json = msgspec.json.Encoder(decimal_format="number").encode


class _Reference(msgspec.Struct):
    subject: str
    version: int


class _Reply(msgspec.Struct, rename={"kind": "schemaType"}):
    schema: str = ""
    kind: str = "AVRO"
    references: list[_Reference] = []
    error_code: int = 0


class SchemaRegistry:
    """Turns framed records into JSON. Without a URL it can do so only for those that hold JSON."""

    def __init__(self, url: str | None) -> None:
        self._http = None
        if url:
            address = httpx.URL(url)
            login = (address.username, address.password) if address.username else None
            bare = address.copy_with(userinfo=b"")  # httpx logs its URLs
            self._http = httpx.Client(base_url=bare, auth=login, timeout=_TIMEOUT_S)
        self._schemas: dict[int, Any] = {}  # parsed for Avro, and None for JSON

    def to_json(self, value: bytes) -> bytes:
        """Return a record's payload. Raise BadEvent, or LogError if the registry is down."""
        if len(value) <= _HEADER_BYTES:
            raise BadEvent("the record starts as a Schema Registry's does, and has no payload")
        number, payload = int.from_bytes(value[1:_HEADER_BYTES]), value[_HEADER_BYTES:]
        if self._http is None:
            if payload.lstrip().startswith(b"{"):
                return payload
            raise BadEvent(f"schema {number} is not JSON; for Avro, run with --schema-registry URL")
        if number not in self._schemas:
            self._schemas[number] = self._load(self._http, f"schemas/ids/{number}", number, {})
        schema = self._schemas[number]
        return payload if schema is None else _from_avro(payload, schema, number)

    def close(self) -> None:
        """Release the connection."""
        if self._http:
            self._http.close()

    def _load(self, http: httpx.Client, path: str, number: int, named: dict[str, Any]) -> Any:
        reply = _get(http, path)
        if reply.error_code:
            raise BadEvent(f"the Schema Registry has no schema {number}, or none that it refers to")
        if reply.kind == "JSON":
            return None
        if reply.kind != "AVRO":
            raise BadEvent(f"schema {number} is {reply.kind}; only JSON and Avro can be read")
        for other in reply.references:
            subject = quote(other.subject, safe="")
            self._load(http, f"subjects/{subject}/versions/{other.version}", number, named)
        from fastavro import parse_schema

        try:
            return parse_schema(msgspec.json.decode(reply.schema), named)
        except Exception as error:  # fastavro raises many kinds
            raise BadEvent(f"schema {number} is not valid Avro: {error}") from None


def _get(http: httpx.Client, path: str) -> _Reply:
    """Only the registry's own word rejects a record. With any other answer, the record waits."""
    try:
        response = http.get(path)
    except httpx.HTTPError as error:
        raise LogError(f"the Schema Registry does not answer ({type(error).__name__})") from None
    try:
        reply = msgspec.json.decode(response.content, type=_Reply)
    except msgspec.DecodeError:
        reply = _Reply()
    if reply.error_code in _NO_SUCH_SCHEMA or (response.is_success and reply.schema):
        return reply
    raise LogError(
        f"the Schema Registry answered HTTP {response.status_code} and no schema; "
        "check the address and the login in --schema-registry"
    )


def _from_avro(payload: bytes, schema: Any, number: int) -> bytes:
    from fastavro import schemaless_reader

    stream = io.BytesIO(payload)
    try:
        fields = schemaless_reader(stream, schema, None)
    except Exception as error:
        raise BadEvent(f"not valid Avro for schema {number} ({type(error).__name__})") from None
    if stream.tell() < len(payload):
        raise BadEvent(f"not valid Avro for schema {number}: bytes are left over")
    if isinstance(fields, dict):  # or JSON would spell bytes in base64
        fields = {
            name: value.decode(errors="backslashreplace") if type(value) is bytes else value
            for name, value in fields.items()
        }
    return _to_json(fields)
