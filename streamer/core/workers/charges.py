"""Put a proven charge into a sentence, with counts and examples that a person can check."""

from collections import Counter
from typing import Any, NamedTuple

from streamer.core.fields import shown
from streamer.core.methods.spam_kind import spam_kind
from streamer.core.outputs import AlertKind
from streamer.core.state import State
from streamer.core.table import EXCUSED, ON_GOLD
from streamer.core.timeline import FloorTest
from streamer.core.workers.worker import Worker

_EXAMPLES, _EXAMPLES_IN_SENTENCE = 5, 2
_PATTERN_LABELS = 60
_LONGEST_ODDS = 1e15
_OPENINGS = {
    "random": "Answers at random",
    "uniform": "Repeats one answer or a fixed pattern",
    "sloppy": "Too sloppy",
}


class Exhibit(NamedTuple):
    """One judged vote."""

    row: int
    expected: float  # the model's value of gold or of the peers' answer
    agreed: bool


class Charge(NamedTuple):
    """Grounds for a ban."""

    kind: AlertKind
    reason: str
    evidence: dict[str, Any]


def spam_charge(state: State, exhibits: list[Exhibit], odds: float) -> Charge:
    """Describe labels that the worker's habits predict far better than the items do."""
    votes = state.votes
    views = [state.view_of(votes.cell[each.row]) for each in exhibits]
    main = Counter(views).most_common(1)[0][0]
    given = votes.number if main.numeric else votes.code
    pairs = [
        (float(given[each.row]), each.expected)
        for each, view in zip(exhibits, views, strict=True)
        if view is main
    ]
    kind = spam_kind(main.in_scale_order(pairs[-_PATTERN_LABELS:]), main.book.scale)
    judged, agreed = len(exhibits), sum(each.agreed for each in exhibits)
    on_gold = sum(votes.flags[each.row] & ON_GOLD > 0 for each in exhibits)
    judges = "gold" if on_gold == judged else "gold or peers" if on_gold else "peers"
    typical = sum(view.facts.crowd.accuracy for view in views) / judged
    examples = _examples(state, exhibits)
    reason = (
        f"{_OPENINGS[kind]}: {agreed:,} of the last {judged:,} judged labels match {judges}, where "
        f"a typical worker is right {typical:.0%} of the time.{_in_words(examples)}"
    )
    evidence = {"kind": kind, "judged": judged, "agreed": agreed, "on_gold": on_gold}
    evidence |= {"crowd_accuracy": round(typical, 4)}
    return Charge(AlertKind.SPAM, reason, evidence | _odds(state, odds) | {"examples": examples})


def floor_charge(state: State, worker: Worker, test: FloorTest) -> Charge:
    """Describe the stretch of gold results that lies furthest under the floor."""
    votes = state.votes
    rows = [row for row in worker.gold_rows if votes.flags[row] & (ON_GOLD | EXCUSED) == ON_GOLD]
    exhibits: list[Exhibit] = []
    shortfall = 0.0
    for row in rows:
        cell, right = votes.cell[row], votes.right[row] > 0.5
        exhibits.append(Exhibit(row, state.view_of(cell).truths[cell], right))
        shortfall += test.floor - right
        if shortfall <= 0 and row != rows[-1]:
            exhibits, shortfall = [], 0.0
    judged, agreed = len(exhibits), sum(each.agreed for each in exhibits)
    examples = _examples(state, exhibits)
    reason = (
        f"Under the accuracy floor of {test.floor:.0%}: {agreed:,} of the last {judged:,} gold "
        f"answers are right.{_in_words(examples)}"
    )
    evidence = {"floor": test.floor, "judged": judged, "agreed": agreed}
    evidence |= _odds(state, test.wealth)
    return Charge(AlertKind.GOLD_FAILED, reason, evidence | {"examples": examples})


def _odds(state: State, odds: float) -> dict[str, Any]:
    return {"odds": round(min(odds, _LONGEST_ODDS)), "odds_needed": round(state.proof)}


def _examples(state: State, exhibits: list[Exhibit]) -> list[dict[str, str]]:
    examples = []
    for row, expected, _ in [each for each in exhibits if not each.agreed][-_EXAMPLES:]:
        cell = state.votes.cell[row]
        view = state.view_of(cell)
        examples.append(
            {
                "item": state.cells.items[cell],
                "view": view.name,
                "label": view.label_of(state.votes, row),
                "expected": view.spell(expected),
            }
        )
    return examples


def _in_words(examples: list[dict[str, str]]) -> str:
    told = [
        f"{shown(each['label'])} for {shown(each['expected'])} on {shown(each['item'])}"
        for each in examples[-_EXAMPLES_IN_SENTENCE:]
    ]
    return f" For example, {' and '.join(told)}." if told else ""
