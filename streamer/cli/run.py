"""`streamer run`: the service."""

import faulthandler
import gc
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
from streamer.runtime.settings import (
    MAX_BATCH,
    MEMORY_MB,
    REFRESH_AFTER_S,
    UNLOAD_AFTER_S,
    Settings,
)
from streamer.web.settings import DEFAULT_PORT, WebSettings

if TYPE_CHECKING:
    from streamer.log.base import Log
    from streamer.runtime.pipeline import Pipeline
    from streamer.sinks.base import Sink
    from streamer.store.base import Store

_LONGEST_STOP_S = 50  # within the manifests' grace period


@dataclass(frozen=True)
class Service:
    """The parts of a service that is up."""

    log: "Log"
    store: "Store"
    pipeline: "Pipeline"
    url: str


@contextmanager
def serving(
    settings: Settings,
    web: WebSettings,
    feeds: Sequence["Sink"] = (),
    *,
    apart: bool = False,
    **tuning: Any,
) -> Iterator[Service]:
    """Serve HTTP and relay outputs. The caller drives the pipeline, and this closes it.

    With `apart`, HTTP is served by a process of its own, and otherwise by a thread.
    """
    from streamer.runtime.metrics import Metrics
    from streamer.runtime.pipeline import Pipeline
    from streamer.runtime.relay import Relay
    from streamer.runtime.wiring import open_log, open_store, open_topics
    from streamer.web.listener import listen, url_of

    with ExitStack() as stack:
        try:
            listener = stack.enter_context(listen(web))
        except OSError as error:
            fail(f"cannot listen on {web.host} port {web.port} ({error}); choose another --port")
        url = url_of(listener)
        store = stack.enter_context(closing(open_store(settings, create=True)))
        log = stack.enter_context(closing(open_log(settings)))
        metrics = Metrics()
        relay = Relay([*open_topics(settings), *feeds], store, metrics)
        tuning |= {"destinations": relay.destinations, "on_queued": relay.wake}
        pipeline = stack.enter_context(closing(Pipeline(log, store, metrics=metrics, **tuning)))
        if apart:
            from streamer.cli.api_process import serving_apart

            stack.enter_context(serving_apart(settings, web, listener, pipeline))
        else:
            from streamer.web.backend import Backend
            from streamer.web.server import answering

            backend = Backend(log, store, metrics.render, pipeline.live, pipeline.has_joined)
            stack.enter_context(answering(backend, web, listener))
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
    tokens: Annotated[
        Path | None,
        _option("tokens", "FILE", "Named tokens with roles and projects, as TOML.", "HTTP"),
    ] = None,
    image_hosts: Annotated[
        str, _option("image-hosts", "HOSTS", "The page shows items' pictures from these.", "HTTP")
    ] = "",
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
    memory: Annotated[
        int, _option("memory", "MB", "Unload projects that take more in all.", "Consumer", min=0)
    ] = MEMORY_MB,
    max_batch: Annotated[
        int, _option("max-batch", "N", "The most events in one commit.", "Consumer", min=1)
    ] = MAX_BATCH,
    accept_gap: Annotated[
        bool, _option("accept-gap", None, "Go on past events that the log has lost.", "Consumer")
    ] = False,
) -> None:
    """Run the service: on Kafka and Redis if they are given, otherwise on SQLite."""
    stop = _stop_on_signal()
    from streamer.cli.api_process import set_up_logging
    from streamer.sinks.settings import load_feeds

    try:
        web = WebSettings(
            host=host,
            port=port,
            send_token=send_token,
            read_token=read_token,
            admin_token=admin_token,
            tokens_file=tokens,
            image_hosts=tuple(image_hosts.replace(",", " ").split()),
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
    set_up_logging()
    with serving(
        settings,
        web,
        sinks,
        apart=True,
        refresh_after_s=refresh_after,
        unload_after_s=unload_after,
        memory_mb=memory,
        max_batch=max_batch,
        accept_gap=accept_gap,
    ) as service:
        _tune_collector()
        source = f"topic {settings.prefix}.labels" if settings.kafka else settings.db
        state = "Redis" if settings.redis else settings.db
        out.print(plain(f"Serving {service.url} (log: {source}; store: {state})"), soft_wrap=True)
        service.pipeline.run(stop)


@connected
def rebuild(
    settings: Settings,
    project: Annotated[str, typer.Option(metavar="NAME", help="The project to make afresh.")],
    patience: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long to wait for the service.", min=0)
    ] = 60,
) -> None:
    """Have the running service make one project afresh from the log, while the others go on."""
    from streamer.runtime.rebuild_request import CannotRebuild, ask
    from streamer.runtime.wiring import open_store

    with closing(open_store(settings)) as store:
        try:
            ask(store, project, patience)
        except CannotRebuild as error:
            fail(error)
        summary = store.summary(project)
    out.print(plain(f"Rebuilt {project}: {summary.labels if summary else 0:,} labels."))


def _stop_on_signal() -> threading.Event:
    """Return an event that the first SIGTERM or Ctrl-C sets. A second ends the process at once."""
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        # The store is whole at any moment, so a stop that hangs is cut short, and shows where.
        faulthandler.dump_traceback_later(_LONGEST_STOP_S, exit=True)
        stop.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, handle)
    return stop


def _tune_collector() -> None:
    # A backlog is many objects that live for a moment, so collections are kept rare.
    # A project holds no cycles, and needs neither to leave memory.
    gc.freeze()
    gc.set_threshold(100_000, 2, 1_000)


COMMANDS = (run, rebuild)
