"""`streamer demo`: a simulated crowd through the real service, on SQLite."""

import itertools
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from msgspec.structs import replace
from rich.live import Live

from streamer.cli.run import Service, serving
from streamer.cli.terminal import out
from streamer.core.api.events import Event, Gold, Label, Refresh
from streamer.runtime.settings import Settings
from streamer.simulate.crowd import simulate
from streamer.web.settings import DEFAULT_PORT, WebSettings

PROJECT = "pets"
_ITEMS = 2_000
_STEPS = 60
_SERVED_RATE = 20  # labels a second, once the summary has been shown


def demo(
    serve: Annotated[
        bool, typer.Option("--serve", help="Keep the crowd and the page going until Ctrl-C.")
    ] = False,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The page's port, with --serve.")
    ] = DEFAULT_PORT,
    seconds: Annotated[
        float, typer.Option(metavar="N", min=0, max=3_600, help="How long the crowd takes.")
    ] = 12,
    seed: Annotated[int, typer.Option(metavar="N", help="Another number, another crowd.")] = 1,
) -> None:
    """Watch a simulated crowd, with spammers and a ring in it, go through the service."""
    from streamer.cli import demo_screen

    crowd = simulate(
        seed,
        items=_ITEMS,
        ring=0.2,
        gold_share=0.02,
        project=PROJECT,
        start=time.time(),
        rate=1_000,
    )
    web = WebSettings(port=port if serve else 0)
    with (
        _until_stopped(),
        TemporaryDirectory(prefix="streamer-demo-") as folder,
        serving(Settings(db=Path(folder, "demo.db")), web) as service,
    ):
        out.print(demo_screen.opening(crowd))
        if serve:
            out.print(f"The page is at {service.url}", style="bold")
        _play(service, [*crowd.events, Refresh(project=PROJECT)], seconds)
        out.print(demo_screen.closing(service.store, PROJECT, crowd))
        if not serve:
            out.print(demo_screen.next_steps())
            return
        out.print(f"New workers keep coming at {service.url} (Ctrl-C stops).", style="bold")
        with service.pipeline.running():
            for event in _newcomers(seed):
                service.log.append([event])
                time.sleep(1 / _SERVED_RATE)


@contextmanager
def _until_stopped() -> Iterator[None]:
    """Let Ctrl-C or SIGTERM end the block quietly, so that the demo's database is removed."""
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, usual)


def _play(service: Service, events: Sequence[Event], seconds: float) -> None:
    from streamer.cli import demo_screen

    started = time.monotonic()
    with Live(console=out, transient=True, auto_refresh=False) as live:
        for step in range(_STEPS):
            first, last = (len(events) * n // _STEPS for n in (step, step + 1))
            service.log.append(events[first:last])
            service.pipeline.drain()
            live.update(
                demo_screen.progress(service.store, PROJECT, last / len(events)), refresh=True
            )
            time.sleep(max(started + seconds * (step + 1) / _STEPS - time.monotonic(), 0))


def _newcomers(seed: int) -> Iterator[Event]:
    """Yield one small crowd after another, each with its own workers and items."""
    for batch in itertools.count(2):
        crowd = simulate(seed + batch, items=400, workers=16, gold_share=0.02, project=PROJECT)
        for event in crowd.events:
            if isinstance(event, Label):
                event = replace(event, worker=f"{event.worker}-{batch}", time=time.time())
            if isinstance(event, Label | Gold):
                yield replace(event, item=f"{event.item}-{batch}")


COMMANDS = (demo,)
