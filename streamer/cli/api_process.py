"""Serve HTTP from a process of its own, so that no request waits for the engine.

The child has its own connections to the log and the store. From the consumer it needs only a pulse
and the metrics, each through a pipe. It ends when the pipes close, however its parent has ended.
"""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from streamer.log.base import LogError
from streamer.runtime.settings import Settings
from streamer.runtime.wiring import open_log, open_store
from streamer.store.base import Store
from streamer.web.settings import WebSettings

if TYPE_CHECKING:
    from streamer.runtime.pipeline import Pipeline

_PULSE_S = 0.1
_SILENT_S = 300.0  # without a pulse, the consumer counts as stopped
_METRICS_S = 10.0
_STOP_S = 8.0
_STOP = None

logger = logging.getLogger(__name__)


class _Pulse(NamedTuple):
    live: bool
    joined: bool


def set_up_logging() -> None:
    """Log to standard error, in the same way in both processes."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("streamer").setLevel(logging.INFO)
    # The client logs every retry; the service reports each outage once.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)


@contextmanager
def serving_apart(
    settings: Settings, web: WebSettings, listener: socket.socket, pipeline: "Pipeline"
) -> Iterator[None]:
    """Answer on the listener until the block ends. A child that dies is replaced."""
    stop = threading.Event()

    def supervise() -> None:
        while not stop.is_set():
            status = _run_child(settings, web, listener, pipeline, stop)
            if not stop.is_set():
                logger.warning("the API's process ended with status %s; starting another", status)
                stop.wait(1)

    supervisor = threading.Thread(target=supervise, name="api", daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()


def _run_child(
    settings: Settings,
    web: WebSettings,
    listener: socket.socket,
    pipeline: "Pipeline",
    stop: threading.Event,
) -> int | None:
    context = multiprocessing.get_context("spawn")  # a fork would copy the Kafka client's locks
    (pulses, their_pulses), (scrapes, their_scrapes) = context.Pipe(), context.Pipe()
    arguments = settings, web, listener, their_pulses, their_scrapes
    child = context.Process(target=_serve, args=arguments, name="streamer-api")
    with their_pulses, their_scrapes:
        child.start()
    logger.info("the API is process %s", child.pid)
    pipeline.metrics.api_pid = child.pid
    with pulses, scrapes:
        with suppress(OSError, EOFError):
            while not stop.is_set():
                pulses.send(_Pulse(pipeline.live(), pipeline.has_joined()))
                if scrapes.poll(_PULSE_S):
                    scrapes.send((scrapes.recv(), pipeline.metrics.render()))
            pulses.send(_STOP)
        child.join(_STOP_S)
    child.kill()
    child.join()
    return child.exitcode


class _Consumer:
    """The parent, as the child sees it."""

    def __init__(self, pulses: Connection, scrapes: Connection) -> None:
        self.stopping = threading.Event()
        self._scrapes = scrapes
        self._lock = threading.Lock()
        self._pulse, self._heard_at = _Pulse(live=True, joined=False), time.monotonic()
        threading.Thread(target=self._listen, args=(pulses,), name="pulse", daemon=True).start()

    def live(self) -> bool:
        return self._pulse.live and time.monotonic() - self._heard_at < _SILENT_S

    def has_joined(self) -> bool:
        return self._pulse.joined

    def metrics(self) -> tuple[bytes, str]:
        from fastapi import HTTPException

        deadline = time.monotonic() + _METRICS_S
        if self._lock.acquire(timeout=_METRICS_S):
            try:
                self._scrapes.send(deadline)
                while self._scrapes.poll(max(0.0, deadline - time.monotonic())):
                    asked, (body, content_type) = self._scrapes.recv()
                    if asked == deadline:  # or it answers a scrape that gave up
                        return body, content_type
            finally:
                self._lock.release()
        raise HTTPException(503, "the consumer does not answer")

    def _listen(self, pulses: Connection) -> None:
        with suppress(OSError, EOFError):
            while True:
                if (pulse := pulses.recv()) is _STOP:
                    self.stopping.set()
                else:
                    self._pulse, self._heard_at = pulse, time.monotonic()
        os._exit(1)  # at once, so that a successor finds the port free


class _LazyStore:
    """Connects at the first call that can, so that a child which starts in an outage serves."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._store: Store | None = None

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: Any, **named: Any) -> Any:
            self._store = self._store or open_store(self._settings)
            return getattr(self._store, method)(*arguments, **named)

        return call

    def close(self) -> None:
        if self._store:
            self._store.close()


def _serve(
    settings: Settings,
    web: WebSettings,
    listener: socket.socket,
    pulses: Connection,
    scrapes: Connection,
) -> None:
    # Ctrl-C, and some supervisors, signal both processes. The parent says when to stop.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    consumer = _Consumer(pulses, scrapes)
    set_up_logging()
    from streamer.web import server
    from streamer.web.backend import Backend

    try:
        store = cast(Store, _LazyStore(settings))
        with closing(store), closing(open_log(settings, create=False)) as log:
            backend = Backend(log, store, consumer.metrics, consumer.live, consumer.has_joined)
            with server.answering(backend, web, listener):
                gc.freeze()  # no request is served during a collection
                consumer.stopping.wait()
    except LogError as error:
        logger.warning("the API cannot start: %s", error)
