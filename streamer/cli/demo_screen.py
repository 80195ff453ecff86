"""What `streamer demo` shows before, while and after its crowd works."""

from collections import Counter

from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table

from streamer.cli.terminal import plain
from streamer.core.events import Gold
from streamer.core.outputs import WorkerStatus
from streamer.core.policy import Policy
from streamer.offline.score import fair_truth, score
from streamer.offline.votes import Votes, single
from streamer.simulate.crowd import Crowd
from streamer.simulate.workers import SPAMMERS
from streamer.store.base import Store, all_consensus
from streamer.web.wording import tally

_ALERTS_SHOWN = 6


def opening(crowd: Crowd) -> RenderableType:
    """Say what the simulation knows and the service does not."""
    return plain(
        f"{len(crowd.kinds)} simulated workers label {len(crowd.truth):,} pet photos. "
        f"streamer is not told who is who: {tally(Counter(sorted(crowd.kinds.values())))}."
    )


def progress(store: Store, project: str, share: float) -> RenderableType:
    """Show the project as the store has it now."""
    facts = _grid()
    if summary := store.summary(project):
        facts.add_row("Labels", f"{summary.labels:,}")
        facts.add_row("Items", tally(summary.items))
        facts.add_row("Workers", tally(summary.workers))
    feed = _grid()
    for alert in store.latest_alerts(project, limit=_ALERTS_SHOWN):
        line = plain(alert.reason)
        line.no_wrap, line.overflow = True, "ellipsis"
        kind = alert.kind if alert.state == "firing" else f"{alert.kind} over"
        feed.add_row(plain(f"{alert.worker or 'crowd':5} {kind}", "yellow"), line)
    return Group("", ProgressBar(1, share, width=50), "", facts, "", feed)


def closing(store: Store, project: str, crowd: Crowd) -> RenderableType:
    """Show who was banned or corrected and why, and score the consensus by the hidden truth."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for title in ("Worker", "Really", "Verdict"):
        table.add_column(title, no_wrap=True)
    table.add_column("Why")
    banned = store.workers(project, WorkerStatus.BANNED)
    for each in (*banned, *store.workers(project, WorkerStatus.BIASED)):
        verdict = plain("corrected", "yellow")
        if each.status is WorkerStatus.BANNED:
            verdict = plain(f"banned at label {each.banned_at}", "red")
        table.add_row(each.worker, crowd.kinds[each.worker], verdict, plain(each.reason))

    votes = Votes()
    for event in crowd.events:
        votes.add(event)
    gold = {(event.item, event.view) for event in crowd.events if isinstance(event, Gold)}
    truth, policy = fair_truth(crowd.truth, votes, gold), Policy()
    found = {(row.item, row.view): row.label for row in all_consensus(store, project)}
    own, majority = (score(each, truth, policy) for each in (single(found), votes.majority(policy)))
    spammers = {name for name, kind in crowd.kinds.items() if kind in SPAMMERS}
    caught = sum(each.worker in spammers for each in banned)
    facts = _grid()
    facts.add_row(
        "Banned",
        f"{caught} of {len(spammers)} spammers, "
        f"and {len(banned) - caught} of the {len(crowd.kinds) - len(spammers)} others",
    )
    facts.add_row("Accuracy", f"{own}, where majority vote on the same labels has {majority}")
    return Group("", table, "", facts, "")


def _grid() -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column()
    return table
