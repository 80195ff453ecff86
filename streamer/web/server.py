"""Serve the app on a thread of its own."""

import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from streamer.web.app import create_app
from streamer.web.backend import Backend
from streamer.web.listener import listen, url_of
from streamer.web.settings import WebSettings

# A request gives up the interpreter lock at each system call, and a busy thread then keeps it
# for this long. Python's default of 5 ms would add up to many times the cost of a request.
_SWITCH_INTERVAL_S = 0.0005


@contextmanager
def serving(backend: Backend, settings: WebSettings) -> Iterator[str]:
    """Answer requests until the block ends, and yield the URL. Raise OSError if it is taken."""
    with listen(settings) as listener, answering(backend, settings, listener):
        yield url_of(listener)


@contextmanager
def answering(backend: Backend, settings: WebSettings, listener: socket.socket) -> Iterator[None]:
    """Answer requests on a socket until the block ends."""
    app = create_app(backend, settings)
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="warning",
        access_log=False,  # a query names workers, and an erased name must not live on in a log
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
    usual_interval_s = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    thread.start()
    try:
        yield
    finally:
        app.state.closing.set()
        server.should_exit = True
        thread.join()
        app.state.inspector.clear()
        sys.setswitchinterval(usual_interval_s)
