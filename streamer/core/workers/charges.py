"""Put a proven charge into a sentence, with counts and examples that a person can check."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np

from streamer.core.api.fields import in_view, shown
from streamer.core.api.outputs import AlertKind
from streamer.core.state import State
from streamer.core.table import EXCUSED, ON_GOLD
from streamer.core.timeline import FloorTest
from streamer.core.view import View
from streamer.core.workers.worker import Worker
from streamer.methods.spam_kind import spam_kind

_EXAMPLES, _EXAMPLES_IN_SENTENCE = 5, 2
_PATTERN_LABELS = 60
_PLAINLY_WORSE = 2.0  # times a typical worker's errors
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
    against: defaultdict[View, float] = defaultdict(float)
    for each, view in zip(exhibits, views, strict=True):
        against[view] += votes.bet[each.row]
    main = max(against, key=against.__getitem__)
    given = votes.number if main.numeric else votes.code
    exhibits = [each for each, view in zip(exhibits, views, strict=True) if view is main]
    pairs = [(float(given[each.row]), each.expected) for each in exhibits]
    kind = spam_kind(main.in_scale_order(pairs[-_PATTERN_LABELS:]), main.book.scale)
    judged, agreed = len(exhibits), sum(each.agreed for each in exhibits)
    on_gold = sum(votes.flags[each.row] & ON_GOLD > 0 for each in exhibits)
    judges = "gold" if on_gold == judged else "gold or peers" if on_gold else "peers"
    blind, typical = _matched_blindly(main, pairs), main.facts.crowd.accuracy
    reason = (
        f"{_OPENINGS[kind]}{in_view(main.name)}: {agreed:,} of the last {judged:,} judged labels "
        f"match {judges}. Given to items at random, the same labels would match about {blind:,}. "
        f"{_contrast(main, pairs)}"
    )
    evidence = {"kind": kind, "view": main.name, "judged": judged, "agreed": agreed}
    evidence |= {"by_chance": blind, "on_gold": on_gold, "crowd_accuracy": round(typical, 4)}
    evidence |= _odds(state, odds) | {"examples": _examples(state, exhibits)}
    return Charge(AlertKind.SPAM, reason, evidence)


def _matched_blindly(view: View, pairs: list[tuple[float, float]]) -> int:
    labels, expected = np.array(pairs).T
    matches = np.abs(labels[:, None] - expected) <= view.model.tolerance
    return round(int(matches.sum()) / len(pairs))


def _contrast(view: View, pairs: list[tuple[float, float]]) -> str:
    """Say how the labels fall short of a typical worker's, where the count alone may not."""
    typical = view.facts.crowd.accuracy
    if view.numeric:
        gap = np.median([abs(label - expected) for label, expected in pairs])
        return f"Half of them are off by {gap:.3g} or more."
    missed = Counter(expected for label, expected in pairs if label != expected)
    if not missed or missed.total() > (1 - typical) * len(pairs) * _PLAINLY_WORSE:
        return f"A typical worker matches about {round(typical * len(pairs)):,}."
    worst, misses = missed.most_common(1)[0]
    total = sum(expected == worst for _, expected in pairs)
    return f"Of the {total:,} that should be {shown(view.spell(worst))}, {misses:,} are not."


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
        f"answers are right."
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


def example_items(evidence: dict[str, Any]) -> str:
    """Name a charge's latest examples. A worker may be shown a reason, so only alerts add this."""
    items = [shown(each["item"]) for each in evidence["examples"][-_EXAMPLES_IN_SENTENCE:]]
    return f" See {' and '.join(items)}." if items else ""
