"""`streamer run`: the service."""

import gc
import logging
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamer.cli.connection import connected
from streamer.cli.terminal import fail, out, plain
from streamer.runtime.settings import MAX_BATCH, REFRESH_AFTER_S, UNLOAD_AFTER_S, Settings
from streamer.web.settings import DEFAULT_PORT, WebSettings

if TYPE_CHECKING:
    from streamer.log.base import Log
    from streamer.runtime.pipeline import Pipeline
    from streamer.sinks.base import Sink
    from streamer.store.base import Store


@dataclass(frozen=True)
class Service:
    """The parts of a service that is up."""

    log: "Log"
    store: "Store"
    pipeline: "Pipeline"
    url: str


@contextmanager
def serving(
    settings: Settings, web: WebSettings, feeds: Sequence["Sink"] = (), **tuning: Any
) -> Iterator[Service]:
    """Serve HTTP and relay outputs. The caller drives the pipeline, and this closes it."""
    from streamer.runtime.metrics import Metrics
    from streamer.runtime.pipeline import Pipeline
    from streamer.runtime.relay import Relay
    from streamer.runtime.wiring import open_log, open_store, open_topics
    from streamer.web import server
    from streamer.web.backend import Backend

    with ExitStack() as stack:
        store = stack.enter_context(closing(open_store(settings, create=True)))
        log = stack.enter_context(closing(open_log(settings)))
        metrics = Metrics()
        relay = Relay([*open_topics(settings), *feeds], store, metrics)
        tuning |= {"destinations": relay.destinations, "on_queued": relay.wake}
        pipeline = stack.enter_context(closing(Pipeline(log, store, metrics=metrics, **tuning)))
        backend = Backend(
            log=log, store=store, metrics=metrics.render, live=pipeline.live, ready=pipeline.ready
        )
        try:
            url = stack.enter_context(server.serving(backend, web))
        except OSError as error:
            fail(f"cannot listen on {web.host} port {web.port} ({error}); choose another --port")
        relay.start(pipeline.outboxes, pipeline.projects)
        stack.callback(relay.stop)
        yield Service(log, store, pipeline, url)


def _option(name: str, metavar: str | None, text: str, panel: str, **limits: Any) -> Any:
    variable = "STREAMER_" + name.upper().replace("-", "_")
    return typer.Option(
        f"--{name}", envvar=variable, metavar=metavar, help=text, rich_help_panel=panel, **limits
    )


@connected
def run(
    settings: Settings,
    host: Annotated[
        str, _option("host", "HOST", "Any address but loopback needs a token.", "HTTP")
    ] = "127.0.0.1",
    port: Annotated[
        int, _option("port", "N", "0 picks a free one.", "HTTP", min=0, max=65535)
    ] = DEFAULT_PORT,
    send_token: Annotated[
        str | None, _option("send-token", "TEXT", "May send labels and gold.", "HTTP")
    ] = None,
    read_token: Annotated[
        str | None, _option("read-token", "TEXT", "May read results and metrics.", "HTTP")
    ] = None,
    admin_token: Annotated[
        str | None, _option("admin-token", "TEXT", "May do everything.", "HTTP")
    ] = None,
    feeds: Annotated[
        Path | None, _option("feeds", "FILE", "Alert feeds, as TOML.", "Alerts")
    ] = None,
    webhook: Annotated[
        str | None, _option("webhook", "URL", "Post alerts here as CloudEvents.", "Alerts")
    ] = None,
    webhook_secret: Annotated[
        str | None, _option("webhook-secret", "TEXT", "Sign them with this.", "Alerts")
    ] = None,
    slack: Annotated[
        str | None, _option("slack", "URL", "A Slack incoming webhook.", "Alerts")
    ] = None,
    alertmanager: Annotated[
        str | None, _option("alertmanager", "URL", "An Alertmanager's base URL.", "Alerts")
    ] = None,
    refresh_after: Annotated[
        float,
        _option("refresh-after", "SECONDS", "Refit a quiet project; 0: never.", "Consumer", min=0),
    ] = REFRESH_AFTER_S,
    unload_after: Annotated[
        float,
        _option("unload-after", "SECONDS", "Free an idle project's memory.", "Consumer", min=0),
    ] = UNLOAD_AFTER_S,
    max_batch: Annotated[
        int, _option("max-batch", "N", "The most events in one commit.", "Consumer", min=1)
    ] = MAX_BATCH,
    accept_gap: Annotated[
        bool, _option("accept-gap", None, "Go on past events that the log has lost.", "Consumer")
    ] = False,
) -> None:
    """Run the service: on Kafka and Redis if they are given, otherwise on SQLite."""
    stop = _stop_on_signal()
    from streamer.sinks.settings import load_feeds

    try:
        web = WebSettings(
            host=host,
            port=port,
            send_token=send_token,
            read_token=read_token,
            admin_token=admin_token,
        )
        sinks = load_feeds(
            feeds,
            webhook=webhook,
            webhook_secret=webhook_secret,
            slack=slack,
            alertmanager=alertmanager,
        )
    except ValueError as error:
        fail(error)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("streamer").setLevel(logging.INFO)
    # The client logs every retry; the service reports each outage once.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    with serving(
        settings,
        web,
        sinks,
        refresh_after_s=refresh_after,
        unload_after_s=unload_after,
        max_batch=max_batch,
        accept_gap=accept_gap,
    ) as service:
        _tune_collector()
        source = f"topic {settings.prefix}.labels" if settings.kafka else settings.db
        state = "Redis" if settings.redis else settings.db
        out.print(plain(f"Serving {service.url} (log: {source}; store: {state})"), soft_wrap=True)
        service.pipeline.run(stop)


def _stop_on_signal() -> threading.Event:
    """Return an event that the first SIGTERM or Ctrl-C sets. A second ends the process at once."""
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, handle)
    return stop


def _tune_collector() -> None:
    # No request is served during a collection, so young ones are kept small and full ones rare.
    # A project holds no cycles, and needs neither to leave memory.
    gc.freeze()
    gc.set_threshold(10_000, 1, 1_000)


COMMANDS = (run,)
