"""Read a project through Label Studio's API."""

from collections.abc import Iterator
from typing import Any

import httpx
import msgspec

from streamer.core.api.fields import time_of
from streamer.formats.label_studio.questions import Interface, Question

_PAGE = 100
_TIMEOUT = httpx.Timeout(120.0, connect=10.0)


class StudioError(Exception):
    """Label Studio did not answer, or refused. The message holds no secret."""


class _Page(msgspec.Struct):
    tasks: list[dict[str, Any]]


class Studio:
    """A connection, with a legacy token or a personal access token."""

    def __init__(self, url: str, token: str, *, trust_env: bool = True) -> None:
        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL:
            raise StudioError("Label Studio's address must look like http://HOST:PORT") from None
        if not (token.isascii() and token.isprintable()) or " " in token:
            raise StudioError("Label Studio's token holds a character that no token has")
        self._place, self._token = address.netloc.decode(), token
        self._http = httpx.Client(base_url=address, timeout=_TIMEOUT, trust_env=trust_env)
        self._http.headers["Authorization"] = f"Token {token}"

    def close(self) -> None:
        """Release the connection."""
        self._http.close()

    def questions(self, project: int) -> dict[str, Question]:
        """Return what a project asks."""
        found: Interface | None = self._get(f"api/projects/{project}/", Interface)
        if found is None:
            raise StudioError(f"Label Studio at {self._place} has no project {project}")
        return found.questions()

    def tasks(self, project: int) -> Iterator[dict[str, Any]]:
        """Yield every task. Pages go by id, since a deletion would shift numbered ones."""
        last = 0
        while True:
            later = {"filter": "filter:tasks:id", "operator": "greater", "type": "Number"}
            filters = {"conjunction": "and", "items": [later | {"value": last}]}
            query = msgspec.json.encode({"filters": filters, "ordering": ["tasks:id"]}).decode()
            asked = {"project": project, "query": query, "page_size": _PAGE, "fields": "all"}
            # Its `include` would also strip each annotation down to the fields that are named.
            page = self._get("api/tasks/", _Page, **asked, resolve_uri=False)
            if page is None:
                raise StudioError(f"Label Studio at {self._place} lists no project {project}")
            if not page.tasks:
                return
            ids = [task.get("id") for task in page.tasks]
            if not all(type(each) is int and each > last for each in ids):
                raise StudioError(f"Label Studio at {self._place} does not list tasks by their ids")
            yield from page.tasks
            last = max(ids)

    def created(self, task: str) -> float | None:
        """Return when a task of any project was made, or None if there is no such task."""
        found = self._get(f"api/tasks/{int(task)}/", dict[str, Any])
        return None if found is None else time_of(found.get("created_at")) or 0.0

    def _get(self, path: str, kind: Any, **query: Any) -> Any:
        try:
            response = self._http.get(path, params=query)
            if response.status_code in (401, 403) and self._sign_in():
                response = self._http.get(path, params=query)
        except httpx.TransportError as error:
            raise StudioError(f"no answer from Label Studio at {self._place} ({error})") from None
        if response.status_code == 404:
            return None
        if response.status_code in (401, 403):
            raise StudioError(f"Label Studio at {self._place} refused the token")
        if not response.is_success:
            raise StudioError(f"Label Studio at {self._place} answered {response.status_code}")
        try:
            return msgspec.json.decode(response.content, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise StudioError(f"{self._place} did not answer as Label Studio does") from None

    def _sign_in(self) -> bool:
        """Exchange a personal access token for the short-lived one that the API takes."""
        self._http.headers.pop("Authorization", None)
        response = self._http.post("api/token/refresh/", json={"refresh": self._token})
        try:
            self._http.headers["Authorization"] = f"Bearer {response.json()['access']}"
        except (ValueError, KeyError, TypeError):
            return False
        return True
