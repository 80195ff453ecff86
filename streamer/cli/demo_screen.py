"""What `streamer demo` shows before, while and after its crowd works."""

from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.text import Text

from streamer.cli.terminal import facts_table, plain
from streamer.cli.verdict import verdict
from streamer.core.api.events import Gold
from streamer.core.api.outputs import Alert, AlertKind, WorkerStatus
from streamer.core.api.policy import Policy
from streamer.offline.score import fair_truth, majority, score, votes_among
from streamer.simulate.crowd import Crowd
from streamer.simulate.workers import SPAMMERS, Kind
from streamer.store.base import Store, all_consensus
from streamer.web.wording import KINDS, tally

_ALERTS_SHOWN = 6
_REALLY: dict[Kind, str] = {
    "honest": "honest",
    "biased": "confuses two pets",
    "ring": "copies one poor source",
    "random": "answers at random",
    "constant": "always gives one answer",
    "cycle": "cycles through the answers",
    "sleeper": "starts well, then answers at random",
}


def opening(crowd: Crowd) -> RenderableType:
    """Say what the simulation knows and the service does not."""
    biased = sum(kind == "biased" for kind in crowd.kinds.values())
    return plain(
        f"{len(crowd.kinds)} simulated workers label {len(crowd.truth):,} pet photos. "
        f"{len(_spammers(crowd))} are spammers, {biased} are biased and {len(_ring(crowd))} copy "
        "one poor source, but streamer is not told who."
    )


def progress(store: Store, project: str, share: float) -> RenderableType:
    """Show the project as the store has it now."""
    facts: dict[str, str] = {}
    if summary := store.summary(project):
        facts["Labels"] = f"{summary.labels:,}"
        facts["Items"], facts["Workers"] = tally(summary.items), tally(summary.workers)
    feed = [_one_line(alert) for alert in store.latest_alerts(project, limit=_ALERTS_SHOWN)]
    return Group("", ProgressBar(1, share, width=50), "", "", facts_table(facts.items()), "", *feed)


def closing(store: Store, project: str, crowd: Crowd) -> RenderableType:
    """Show who was banned or corrected and why, and score the consensus by the hidden truth."""
    banned = sorted(store.workers(project, WorkerStatus.BANNED), key=lambda w: w.banned_at or 0)
    verdicts = [
        verdict(each, f"(in truth: {_REALLY[crowd.kinds[each.worker]]})")
        for each in (*banned, *store.workers(project, WorkerStatus.BIASED))
    ]
    verdicts += [
        Text.assemble(plain("A bloc: ", "bold yellow"), plain(alert.reason))
        for alert in store.open_alerts(project)
        if alert.kind == AlertKind.BLOC
    ]
    votes = votes_among(crowd.events)
    gold = {(event.item, event.view) for event in crowd.events if isinstance(event, Gold)}
    truth, policy = fair_truth(crowd.truth, votes, gold), Policy()
    found = {(row.item, row.view): (row.label,) for row in all_consensus(store, project)}
    own, plain_vote = (score(each, truth, policy) for each in (found, majority(votes, policy)))
    spammers = _spammers(crowd)
    caught = sum(each.worker in spammers for each in banned)
    ring, tied = _ring(crowd), {each.worker for each in store.workers(project) if each.bloc}
    facts = {
        "Banned": f"{caught} of {len(spammers)} spammers, "
        f"and {len(banned) - caught} of the {len(crowd.kinds) - len(spammers)} others",
        "In a bloc": f"{len(tied & ring)} of the {len(ring)} who copy, "
        f"and {len(tied - ring)} of the {len(crowd.kinds) - len(ring)} others",
        "Accuracy": f"{own}, where majority vote on the same labels has {plain_vote}",
    }
    return Group("", *verdicts, "", facts_table(facts.items()), "")


def next_steps() -> RenderableType:
    """Name the commands to try next."""
    steps = {
        "streamer demo --serve": "the same crowd on the live page",
        "streamer backtest FILE": "what streamer would have done with your labels",
    }
    return facts_table(steps.items())


def _spammers(crowd: Crowd) -> set[str]:
    return {name for name, kind in crowd.kinds.items() if kind in SPAMMERS}


def _ring(crowd: Crowd) -> set[str]:
    return {name for name, kind in crowd.kinds.items() if kind == "ring"}


def _one_line(alert: Alert) -> RenderableType:
    over = alert.state == "resolved"
    title = f"{KINDS[alert.kind]}{' over' if over else ''}"
    return Text.assemble(
        plain(f"{alert.worker or 'crowd':7}", "bold"),
        plain(f"{title:14}", "green" if over else "yellow"),
        plain(alert.reason),
        no_wrap=True,
        overflow="ellipsis",
    )
