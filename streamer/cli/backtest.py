"""`streamer backtest`"""

import math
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
from streamer.cli.replay import REPORT, figures_of
from streamer.cli.terminal import print_table
from streamer.formats.reading import Options
from streamer.offline.collecting import rare_collections

if TYPE_CHECKING:
    from streamer.offline.backtest import Backtest
    from streamer.web.report import ReportTab

_RULE = "A gold rule to compare with"
_ROWS_SHOWN = 3


@reads_files
def backtest(
    files: Files,
    options: Options,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report.")] = Path(
        "streamer-backtest"
    ),
    gold: GoldFile = None,
    truth: TruthFile = None,
    items: ItemsFile = None,
    rulings: RulingsFile = None,
    price: Annotated[
        float | None,
        typer.Option(
            metavar="AMOUNT",
            help="What one task costs, such as 0.05. By default the policy's, or the export's own.",
        ),
    ] = None,
    gold_threshold: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="Ban under this gold accuracy, such as 0.7.",
            rich_help_panel=_RULE,
        ),
    ] = None,
    gold_after: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Judge from this many gold answers (5).", rich_help_panel=_RULE
        ),
    ] = None,
    gold_window: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Judge only the last N gold answers.", rich_help_panel=_RULE
        ),
    ] = None,
) -> None:
    """Show what streamer would have done on a finished job: bans, savings and changed answers."""
    from streamer.offline import comparison, results
    from streamer.offline.backtest import Backtest
    from streamer.offline.feed import open_feed
    from streamer.offline.gold_rule import GOLD_AFTER, Rule
    from streamer.web.report import write_report

    if price is not None and not 0 <= price < math.inf:
        terminal.fail("--price must be an amount of 0 or more")
    rule = None
    if gold_threshold is not None:
        after = gold_after or min(GOLD_AFTER, gold_window or GOLD_AFTER)
        rule = Rule(gold_threshold, after, gold_window)
    elif gold_after or gold_window:
        terminal.fail("--gold-after and --gold-window describe a rule; add --gold-threshold")
    check_folder(
        out, (*results.FILES, *results.BACKTEST_FILES, REPORT), *files, gold, truth, items, rulings
    )
    with (
        rare_collections(),
        progress_bar("Backtesting") as progress,
        open_feed(files, options, gold, items=items, rulings=rulings) as feed,
    ):
        test = Backtest(feed, truth=truth, rule=rule, progress=progress)
        results.write_results(test.run, out)
    run = test.run
    if price is None:
        price = run.project.policy.cost.price or feed.file.price
    comparison.write_comparison(test, price, out)
    write_report(
        run.digest,
        out / REPORT,
        alerts=run.alerts,
        source=feed.name,
        figures=figures_of(run),
        warnings=run.warnings,
        sections=[_section(test, price)],
    )
    show_reading(feed)
    show_doubts(feed, run.warnings, out / "rejected.csv")
    _show(test, price)
    terminal.out.print(terminal.plain(f"Every ban and change is in {out / REPORT}"), soft_wrap=True)


def _show(test: "Backtest", price: float | None) -> None:
    from streamer.offline import comparison

    say = terminal.out.print
    say()
    print_table(*comparison.overview(test, price))
    for note in comparison.notes(test):
        say(terminal.plain(note, "dim"))
    for outcome in test.outcomes:
        if outcome.bans:
            columns, rows = comparison.bans(outcome)
            say()
            # The reasons are long, so they stay in the report.
            header = [f"Banned by {outcome.name}", *columns[1:-1]]
            print_table(
                header, (row[:-1] for row in rows[:_ROWS_SHOWN]), len(rows), rest="see bans.csv"
            )
    if test.outcomes[1].changes:
        columns, rows = comparison.changes(test.outcomes[1])
        say()
        header = ["Changed item", *columns[1:]]
        print_table(header, rows[:_ROWS_SHOWN], len(rows), rest="see changes.csv")
    say()


def _section(test: "Backtest", price: float | None) -> "ReportTab":
    from streamer.offline import comparison
    from streamer.web.report import ReportTab, ReportTable

    columns, rows = comparison.overview(test, price)
    tables = [ReportTable("Side by side", columns, rows)]
    for outcome in test.outcomes:
        if outcome.bans:
            tables.append(ReportTable(f"Banned by {outcome.name}", *comparison.bans(outcome)))
    for outcome in test.outcomes:
        if outcome.changes:
            tables.append(
                ReportTable(f"Answers changed by {outcome.name}", *comparison.changes(outcome))
            )
    figures = comparison.headlines(test, price)
    text = (
        "What streamer would have done, had the job obeyed its bans and stopped at finished items."
    )
    return ReportTab("Backtest", " ".join([text, *comparison.notes(test)]), figures, tables)


COMMANDS = (backtest,)
