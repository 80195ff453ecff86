"""`streamer replay`"""

import atexit
import gc
from collections import Counter
from collections.abc import Iterator
from heapq import nlargest
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamer.cli import terminal
from streamer.cli.file_options import (
    Files,
    GoldFile,
    ItemsFile,
    RulingsFile,
    TruthFile,
    reads_files,
)
from streamer.cli.file_output import (
    check_folder,
    progress_bar,
    show_doubts,
    show_reading,
)
from streamer.cli.terminal import facts_table, print_table
from streamer.cli.verdict import verdict
from streamer.core.api.fields import time_of
from streamer.core.api.outputs import WorkerStatus
from streamer.core.api.review import Audit
from streamer.formats.reading import Options, listed
from streamer.offline.collecting import rare_collections
from streamer.web.wording import counted, tally

if TYPE_CHECKING:
    from streamer.offline.replay import Replay
    from streamer.web.report import Figure

REPORT = "report.html"
_BANS_SHOWN = 5
_RANKS_SHOWN = 5  # of each view
_RANK_COLUMNS = "View", "Best first", ">Score", ">95% interval", "Ahead of the next", "From"


@reads_files
def replay(
    files: Files,
    options: Options,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    gold: GoldFile = None,
    truth: TruthFile = None,
    items: ItemsFile = None,
    rulings: RulingsFile = None,
    obey: Annotated[
        bool, typer.Option("--obey", help="Use only the labels that a live job would have bought.")
    ] = False,
    batch: Annotated[
        bool,
        typer.Option("--batch", help="Fit once, for just the consensus and the workers. No bans."),
    ] = False,
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Start votes, pay, teams and work.csv here: 2026-03-02."),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="End them before this. UTC by default.")
    ] = None,
) -> None:
    """Run a file of labels, and write the consensus, the workers, the alerts and a report."""
    if batch and obey:
        terminal.fail("--obey follows a job label by label, so it cannot go with --batch")
    start, end = time_of(since), time_of(until)
    if batch and (start, end) != (None, None):
        terminal.fail("--batch writes no votes, pay or teams, so it takes no --since or --until")
    if start is not None and end is not None and start >= end:
        terminal.fail("--since must be before --until")
    atexit.register(gc.freeze)  # no search for cycles is needed as the process ends
    with rare_collections():
        from streamer.formats import exports
        from streamer.offline.feed import open_feed
        from streamer.offline.replay import Replay
        from streamer.offline.results import BACKTEST_FILES, FILES, write_results

        check_folder(out, (*FILES, *BACKTEST_FILES, REPORT), *files, gold, truth, items, rulings)
        with (
            progress_bar("Replaying") as progress,
            open_feed(files, options, gold, items=items, rulings=rulings) as feed,
        ):
            run = Replay(feed, obey=obey, batch=batch, truth=truth, progress=progress)
            write_results(run, out, exports.Period(start, end))
            _report(run, out / REPORT)
    show_reading(feed)
    show_doubts(feed, run.warnings, out / "rejected.csv")
    terminal.out.print()
    terminal.out.print(facts_table(_facts(run)))
    if exports.FILES["ranking.csv"].applies_to(run.summary):
        _show_ranking(run)
    if count := run.summary.workers.get(WorkerStatus.BANNED):
        banned = run.digest.workers(WorkerStatus.BANNED)
        terminal.out.print()
        for record in nlargest(_BANS_SHOWN, banned, key=lambda w: w.labels):
            terminal.out.print(verdict(record))
        if count > _BANS_SHOWN:
            terminal.out.print(f"and {count - _BANS_SHOWN:,} more banned", style="dim")
    terminal.out.print()
    report = "" if batch else f"; open {out / REPORT}"
    terminal.out.print(terminal.plain(f"Results are in {out}{report}"), soft_wrap=True)


def _report(run: "Replay", path: Path) -> None:
    if run.batch:
        path.unlink(missing_ok=True)  # it would be of another run
        return
    from streamer.web.report import write_report

    write_report(
        run.digest,
        path,
        alerts=run.alerts,
        source=run.feed.name,
        figures=figures_of(run),
        warnings=run.warnings,
    )


def figures_of(run: "Replay") -> list["Figure"]:
    """Return what the report's overview cannot know from the project alone."""
    from streamer.offline.cost import saving_figures

    found = saving_figures(run.counts, run.to_come) if run.obey else []
    if scores := run.scores:
        found.append(("Accuracy", str(scores["streamer"]), f"majority vote: {scores['majority']}"))
    if bad := len(run.feed.bad_rows):
        found.append(("Bad rows", f"{bad:,}", "listed in rejected.csv"))
    return found


def _facts(run: "Replay") -> Iterator[tuple[str, str]]:
    from streamer.offline.cost import span

    counts, summary = run.counts, run.summary
    fates = {
        "skipped": counts.skips,
        "repeated": counts.repeats,
        "from banned workers": counts.dropped_banned,
        "not needed": counts.dropped_not_needed,
    }
    used = f"{counts.labels_read:,} read, {counts.labels_used:,} used"
    yield "Labels", ", ".join(filter(None, (used, tally(fates))))
    if bad := len(run.feed.bad_rows):
        yield "Bad rows", f"{bad:,}"
    answers = sum(summary.items.values())
    in_views = f", with {answers:,} answers" if answers != summary.distinct_items else ""
    yield "Items", f"{summary.distinct_items:,}{in_views}: {tally(summary.items)}"
    if summary.rulings:
        yield "Rulings", f"{summary.rulings:,}"
    if summary.rejections:
        yield "Rejected", counted(summary.rejections, "label")
    if summary.checks:
        yield "Checks", f"{summary.checks:,} at random, which test the workers"
    if summary.gold_items:
        yield "Gold", f"{summary.gold_items:,} items, with {summary.gold_labels:,} labels"
    yield "Workers", f"{sum(summary.workers.values()):,}: {tally(summary.workers)}"
    if summary.teams and not run.batch:
        yield "Teams", f"{summary.teams:,}; see teams.csv"
    if summary.qualifications:
        yield "Qualification", tally(summary.qualifications)
    if summary.guideline is not None and not run.batch:
        outdated = counted(len(run.project.relabel()), "answer")
        yield "Guideline", f"{summary.guideline}, with {outdated} to do again; see relabel.csv"
    if summary.models:
        yield "Models", f"{summary.models:,}; models.csv says how far to rely on each"
    if len(summary.views) > 1:
        yield "Views", listed(summary.views)
    raised = Counter(alert.kind for alert in run.alerts if alert.state == "firing")
    yield "Alerts", (tally(raised) or "none") + "; --batch raises none about workers" * run.batch
    for alert in run.project.alerts():
        if alert.worker is None and alert.item is None:
            yield "", alert.reason
    if (plan := summary.plan).items and not run.batch:
        hire = f" and {counted(plan.new_workers, 'new worker')}" if plan.new_workers else ""
        if hire and plan.present_labels:
            hire = f", {plan.present_labels:,} of them from the present workers and the rest from "
            hire += counted(plan.new_workers, "new worker")
        labels = f"{counted(plan.labels, 'more label')} ({span(run.to_come.labels)})"
        new = f", and {counted(plan.unlabelled, 'item')} with no label" if plan.unlabelled else ""
        yield "To finish", f"about {labels}{hire}; see plan.csv{new}"
    for audit in run.audits:
        yield "Audit", _audited(audit)
    if scores := run.scores:
        own, majority = scores["streamer"], scores["majority"]
        yield "Accuracy", f"{own}; majority vote {majority}, on {own.items:,} items with a truth"


def _show_ranking(run: "Replay") -> None:
    ranks = run.project.ranking()
    rows = [
        (
            rank.view,
            rank.name,
            f"{rank.score:.2f}",
            f"{rank.low:.2f} to {rank.high:.2f}",
            {True: "yes", False: "not shown", None: ""}[rank.ahead_of_next],
            "the judge's opinion" if rank.basis == "judge" else rank.basis,
        )
        for _, own in groupby(ranks, lambda rank: rank.view)
        for rank in islice(own, _RANKS_SHOWN)
    ]
    if rows:
        first = int(len(run.summary.views) == 1)  # one view needs no name
        terminal.out.print()
        shown = (row[first:] for row in rows)
        print_table(_RANK_COLUMNS[first:], shown, len(ranks), rest="see ranking.csv")


def _audited(audit: Audit) -> str:
    found = audit.overall
    span = f"{found.low:.1%} to {found.high:.1%}"
    share = span if found.accuracy is None else f"{found.accuracy:.1%} ({span})"
    where = f" in {audit.view}" if audit.view else ""
    passed = f"; {audit.passed_over:,} passed over" if audit.passed_over else ""
    sample = counted(found.sampled, "random ruling")
    items = counted(found.items, "labelled item" if found.with_open else "finished item")
    return f"{share} of {items}{where} right, by {sample}{passed}"


COMMANDS = (replay,)
