"""What the commands that read a file all print."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text

from streamer.cli.terminal import err, fail, out, plain

if TYPE_CHECKING:
    from streamer.offline.feed import Feed


@contextmanager
def progress_bar(doing: str) -> Iterator[Callable[[float], None]]:
    """Show a bar on a terminal, and yield the function that moves it to a share."""
    from rich.progress import Progress

    with Progress(console=err, transient=True, disable=not err.is_terminal) as progress:
        task = progress.add_task(doing, total=None)
        yield lambda share: progress.update(task, total=1.0, completed=share)


def show_reading(feed: "Feed") -> None:
    """Say how the label file was read."""
    kind, *lines = feed.how_read()
    out.print(plain(f"Read {feed.name} as {kind}", "bold"), soft_wrap=True)
    for line in lines:
        out.print(plain(f"  {line}", "dim"), soft_wrap=True)


def show_doubts(feed: "Feed", warnings: Iterable[str], all_in: Path | None = None) -> None:
    """List the warnings and the bad rows: just the first few, if a file has them all."""
    for warning in warnings:
        out.print(Text("warning: ", "bold yellow") + plain(warning), soft_wrap=True)
    bad_rows = feed.bad_rows
    for row in bad_rows.first if all_in else bad_rows:
        show_bad_row(row)
    if all_in and len(bad_rows) > len(bad_rows.first):
        out.print(plain(f"All {len(bad_rows):,} bad rows are in {all_in}"), soft_wrap=True)


def show_bad_row(row: object) -> None:
    """Print a bad row's place and reason."""
    out.print(Text("bad row: ", "bold red") + plain(row), soft_wrap=True)


def check_folder(folder: Path, written: Iterable[str], *inputs: str | Path | None) -> None:
    """End the command now if its results could not be written, or would replace its input."""
    if blocker := next((p for p in (folder, *folder.parents) if p.is_file()), None):
        fail(f"--out needs a folder, but {blocker} is a file")
    targets = {(folder / name).resolve() for name in written}
    for path in filter(None, inputs):
        if Path(path).resolve() in targets:
            fail(f"the results would overwrite {path}; choose another folder with --out")
        if folder.resolve().is_relative_to(Path(path).resolve()):
            fail(f"results in {path} would be read as labels; choose another folder with --out")
