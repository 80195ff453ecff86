"""Let lookups overtake large posts and reads, with which they share the interpreter."""

import sys

from starlette.types import ASGIApp, Receive, Scope, Send

_LOOKUPS = ("/v1/check", "/v1/item", "/health/live")
_SWITCH_INTERVAL_S = 0.00005


class LookupPriority:
    """Shorten the threads' turns while a lookup is under way.

    A lookup gives up the interpreter lock some twenty times, and each time waits out a turn of a
    busy thread. Turns that were always this short would slow all other work down.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._under_way = 0
        self._usual_s = sys.getswitchinterval()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") not in _LOOKUPS:
            return await self._app(scope, receive, send)
        if not self._under_way:
            self._usual_s = sys.getswitchinterval()
            sys.setswitchinterval(_SWITCH_INTERVAL_S)
        self._under_way += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._under_way -= 1
            if not self._under_way:
                # The interpreter cuts this to whole microseconds, which must not wear it away.
                sys.setswitchinterval(self._usual_s + 1e-7)
