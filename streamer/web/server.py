"""Serve the app on a thread of its own, beside the consumer."""

import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from streamer.web.app import create_app
from streamer.web.backend import Backend
from streamer.web.settings import WebSettings

# A request gives up the interpreter lock at each system call, and a busy consumer then keeps it
# for this long. Python's default of 5 ms would add up to many times the cost of a request.
_SWITCH_INTERVAL_S = 0.0005


@contextmanager
def serving(backend: Backend, settings: WebSettings) -> Iterator[str]:
    """Answer requests until the block ends, and yield the URL. Raise OSError if it is taken."""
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
    with _listen(settings.host, settings.port) as listener:
        host, port = listener.getsockname()[:2]
        thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
        usual_interval_s = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        thread.start()
        try:
            yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        finally:
            app.state.closing.set()
            server.should_exit = True
            thread.join()
            sys.setswitchinterval(usual_interval_s)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family)
    # Connections inherit this. Without it a response's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
