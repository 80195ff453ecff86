"""A backtest as tables of plain text, for the terminal and the report alike, and as files."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import asdict

from streamer.formats.csv_out import csv_chunks
from streamer.formats.exports import write_text
from streamer.offline.backtest import GOOD_KAPPA, Backtest, BacktestOutcome
from streamer.offline.cost import saving_figures, span
from streamer.offline.gold_rule import Ban
from streamer.offline.results import FORMAT, write_json
from streamer.offline.score import KAPPA_LABELS
from streamer.offline.scorers import scorers_for

Grid = tuple[list[str], list[list[str]]]  # column names, rows


def overview(test: Backtest, price: float | None) -> Grid:
    """Set the outcomes side by side."""
    plain, own, *_ = test.outcomes
    total, coming = plain.bought, test.run.to_come

    def still(figures: tuple[float, float, float], form: str) -> Callable[[BacktestOutcome], str]:
        text = f"{figures[0]:{form}}" + (f" ({span(figures, form)})" if coming.items else "")
        return lambda outcome: text if outcome is own else ""

    lines: dict[str, Callable[[BacktestOutcome], str]] = {
        "Labels bought": lambda o: f"{o.bought:,}",
        "Labels saved": lambda o: f"{o.saved:,} ({o.saved / total:.0%})",
        "  by bans": lambda o: f"{o.saved_by_bans:,}",
        "  by stopping early": lambda o: f"{o.saved_by_stopping:,}",
        "Labels still to buy": still(coming.labels, ","),
    }
    if plain.tasks != total:
        lines["Tasks bought"] = lambda o: f"{o.tasks:,}"
    if price is not None:
        paid = f"of {plain.tasks * price:,.2f}"
        lines["Money saved"] = lambda o: f"{_money_saved(test, o, price):,.2f} {paid}"
        lines["Money still to spend"] = still(coming.money(price), ",.2f")
    lines["Workers banned"] = lambda o: f"{len(o.bans):,}"
    lines["Answers changed"] = lambda o: f"{len(o.changes):,}"
    if test.outcomes[0].score:
        lines["Accuracy"] = lambda o: str(o.score)
        lines["Wrong bans"] = lambda o: f"{o.wrong_bans:,} of {o.judged_bans:,} judged"
    compared = (
        "Labels bought",
        "Tasks bought",
        "Accuracy",
    )  # the rest is measured from majority vote
    rows = [
        [name, cell(test.outcomes[0]) if name in compared else "", *map(cell, test.outcomes[1:])]
        for name, cell in lines.items()
    ]
    return ["", *(outcome.name for outcome in test.outcomes)], rows


def headlines(test: Backtest, price: float | None) -> list[tuple[str, str, str]]:
    """Return streamer's main figures, each with a title and a note."""
    plain, own, *_ = test.outcomes
    workers = sum(test.run.summary.workers.values())
    found = saving_figures(test.run.counts, test.run.to_come)
    if price is not None:
        saved, coming = _money_saved(test, own, price), test.run.to_come.money(price)
        found.append(("Money saved", f"{saved:,.2f}", f"of {plain.tasks * price:,.2f}"))
        note = span(coming, ",.2f") if test.run.to_come.items else "every item is finished"
        found.append(("Money still to spend", f"{coming[0]:,.2f}", note))
    wrongly = "" if own.wrong_bans is None else f"; {own.wrong_bans:,} known to be wrong"
    found.append(("Workers banned", f"{len(own.bans):,}", f"of {workers:,}{wrongly}"))
    found.append(("Answers changed", f"{len(own.changes):,}", "from majority vote"))
    if own.score:
        found.append(("Accuracy", str(own.score), f"majority vote: {plain.score}"))
    return found


def notes(test: Backtest) -> list[str]:
    """Say what is needed to read the overview."""
    found = [f"Gold rule: ban {test.rule}."] if test.rule else []
    if items := test.run.to_come.items:
        found.append(
            f"The file has too few labels to finish {items:,} of its items (plan.csv). What they "
            "still need is not taken off the saving, and accuracy is measured without it."
        )
    if score := test.outcomes[0].score:
        found.append(
            f"Accuracy is on {score.items:,} items. A ban is judged on {KAPPA_LABELS} or more "
            f"labels with a truth, and is wrong from a kappa of {GOOD_KAPPA}."
        )
    scorer = scorers_for(test.run.project.policy)
    found += filter(None, dict.fromkeys(scorer(view).note for view in test.run.summary.views))
    project = test.run.project
    if held := sum(record.held is not None for record in project.workers()):
        found.append(f"streamer holds {held:,} more bans for a person to decide.")
    return found + [a.reason for a in project.alerts() if a.worker is None and a.item is None]


def bans(outcome: BacktestOutcome) -> Grid:
    """List who is banned and when, those with the most labels still to come first."""
    order = sorted(outcome.bans, key=lambda ban: ban.at_label - ban.labels)
    return _without_empty(
        ["Worker", "At label", "When (UTC)", "By the truth", "Why"],
        [
            [b.worker, f"{b.at_label:,} of {b.labels:,}", _moment(b.time), _verdict(b), b.reason]
            for b in order
        ],
    )


def changes(outcome: BacktestOutcome) -> Grid:
    """List the items whose answer is not majority vote's."""
    return _without_empty(
        ["Item", "View", "Majority vote", outcome.name, "Truth"],
        [
            [c.item, c.view, " or ".join(c.majority), " or ".join(c.answer), c.truth or ""]
            for c in outcome.changes
        ],
    )


def write_comparison(test: Backtest, price: float | None, folder: Path) -> None:
    """Write `results.BACKTEST_FILES`."""
    figures = [
        asdict(outcome)
        | {"bans": len(outcome.bans), "changes": len(outcome.changes), "saved": outcome.saved}
        | {"money_saved": None if price is None else _money_saved(test, outcome, price)}
        for outcome in test.outcomes
    ]
    coming = test.run.to_come
    money = None if price is None else coming.money(price)
    summary = {"format": FORMAT, "price": price, "rule": test.rule, "outcomes": figures}
    write_json(folder / "backtest.json", summary | {"to_come": asdict(coming) | {"money": money}})
    banned = (
        (o.name, b.worker, b.at_label, b.labels, _moment(b.time), b.kappa, b.reason)
        for o in test.outcomes
        for b in o.bans
    )
    header = ("by", "worker", "banned_at", "labels", "time", "kappa", "reason")
    write_text(folder / "bans.csv", csv_chunks(header, banned))
    changed = (
        (o.name, c.item, c.view, " or ".join(c.majority), " or ".join(c.answer), c.truth)
        for o in test.outcomes
        for c in o.changes
    )
    columns = ("by", "item", "view", "majority", "label", "truth")
    write_text(folder / "changes.csv", csv_chunks(columns, changed))


def _money_saved(test: Backtest, outcome: BacktestOutcome, price: float) -> float:
    return round((test.outcomes[0].tasks - outcome.tasks) * price, 6)


def _verdict(ban: Ban) -> str:
    if ban.kappa is None:
        return ""
    return f"{'wrong ban, ' if ban.kappa >= GOOD_KAPPA else ''}kappa {ban.kappa:z.2f}"


def _moment(time: float | None) -> str:
    return "" if time is None else f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M}"


def _without_empty(columns: list[str], rows: list[list[str]]) -> Grid:
    kept = [at for at in range(len(columns)) if any(row[at] for row in rows)]
    return [columns[at] for at in kept], [[row[at] for at in kept] for row in rows]
