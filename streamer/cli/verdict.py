"""A banned or biased worker in a few lines: when, why, and an example."""

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from streamer.cli.terminal import plain
from streamer.core.api.outputs import WorkerRecord, WorkerStatus
from streamer.web.wording import counted, examples


def verdict(record: WorkerRecord, note: str = "") -> RenderableType:
    """Return the verdict under the worker's name, with an optional note beside it."""
    why = plain(record.reason)
    if record.status is WorkerStatus.BANNED:
        ban = next(each for each in reversed(record.history) if each.action == "ban")
        status = plain(f"banned after {counted(ban.labels, 'label')}", "red")
        if shown := examples(ban.evidence):
            why += plain(f" For example, {shown[-1]}.", "dim")
    else:
        status = plain("biased, and corrected for", "magenta")
    title = Text("  ").join([plain(record.worker, "bold"), status, plain(note, "dim")])
    return Group(title, Padding.indent(why, 2))
