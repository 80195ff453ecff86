"""Put the grounds for a ban into a sentence, with counts and examples that a person can check."""

from collections import defaultdict
from math import isnan
from typing import Any, NamedTuple

from streamer.core.api.fields import in_view, shown
from streamer.core.api.outputs import AlertKind
from streamer.core.evidence.evidence import Evidence
from streamer.core.evidence.floor import FloorTest
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.view import View
from streamer.core.kinds.alternatives import SpamPattern
from streamer.core.ledger.ledger import Ledger

_EXAMPLES, _EXAMPLES_IN_SENTENCE = 5, 2
_LONGEST_ODDS = 1e15
_OPENINGS = {
    "random": "Answers at random",
    "uniform": "Repeats one answer or a fixed pattern",
    "sloppy": "Too sloppy",
}


class JudgedVote(NamedTuple):
    """One judged vote."""

    row: int
    expected: float  # the model's value of gold or of the peers' answer; NaN if it was rejected
    agreed: bool


class BanReason(NamedTuple):
    """Grounds for a ban."""

    kind: AlertKind
    reason: str
    evidence: dict[str, Any]


class BanReasons:
    """Words for what the ban test has proven. It changes nothing."""

    def __init__(self, ledger: Ledger, beliefs: Beliefs, evidence: Evidence) -> None:
        self._ledger, self._beliefs, self._evidence = ledger, beliefs, evidence

    def spam(self, examples: list[JudgedVote], odds: float) -> BanReason:
        """Describe labels that the worker's habits predict far better than the items do."""
        beliefs = self._beliefs
        views = [beliefs.view_of(self._ledger.votes.cell[each.row]) for each in examples]
        against: defaultdict[View, float] = defaultdict(float)
        for each, view in zip(examples, views, strict=True):
            against[view] += self._evidence.bets.factor[each.row]
        main = max(against, key=against.__getitem__)
        examples = [each for each, view in zip(examples, views, strict=True) if view is main]
        known = [each for each in examples if not isnan(each.expected)]
        found = SpamPattern("sloppy", None, 0, "")
        if known:
            outcomes = [(float(beliefs.value_of(each.row)), each.expected) for each in known]
            found = main.model.spam_pattern(outcomes, [beliefs.answer_of(x.row) for x in known])
        judged, agreed = len(examples), sum(each.agreed for each in examples)
        on_gold = sum(beliefs.judgements.on_gold[each.row] for each in examples)
        cells = (self._ledger.votes.cell[each.row] for each in examples)
        known_by = "gold" if any(beliefs.truths.has_gold[cell] for cell in cells) else "the checks"
        judges = known_by if on_gold == judged else f"{known_by} or peers" if on_gold else "peers"
        if rejected := judged - len(known):
            sentence = (
                f"A reviewer rejected {rejected:,} of the last {judged:,} judged labels in random "
                f"checks, and {agreed:,} are right."
            )
            found = SpamPattern("sloppy", sentence, round(judged * main.model.crowd.chance), "")
        sentence = found.sentence or (
            f"{agreed:,} of the last {judged:,} judged labels match {judges}. "
            f"Given to items at random, the same labels would match about {found.by_chance:,}."
        )
        opening = _OPENINGS.get(found.kind, _OPENINGS["sloppy"])
        reason = f"{opening}{in_view(main.name)}: {sentence} {found.contrast}".strip()
        evidence = {"kind": found.kind, "view": main.name, "judged": judged, "agreed": agreed}
        evidence |= {"by_chance": found.by_chance, "on_gold": on_gold}
        evidence |= {"crowd_accuracy": round(main.findings.crowd.accuracy, 4)}
        return BanReason(AlertKind.SPAM, reason, evidence | self._proof(odds, examples))

    def floor(self, worker: int, test: FloorTest) -> BanReason:
        """Describe the stretch of gold results that lies furthest under the floor."""
        votes, results = self._ledger.votes, self._evidence.gold[worker].results
        rows = [
            row for row, right in results.items() if right is not None and not votes.excused[row]
        ]
        examples: list[JudgedVote] = []
        shortfall = 0.0
        for row in rows:
            right = bool(results[row])
            examples.append(JudgedVote(row, self._beliefs.truths.gold[votes.cell[row]], right))
            shortfall += test.floor - right
            if shortfall <= 0 and row != rows[-1]:
                examples, shortfall = [], 0.0
        judged, agreed = len(examples), sum(each.agreed for each in examples)
        reason = (
            f"Under the accuracy floor of {test.floor:.0%}: {agreed:,} of the last {judged:,} gold "
            f"answers are right."
        )
        evidence = {"floor": test.floor, "judged": judged, "agreed": agreed}
        return BanReason(
            AlertKind.GOLD_FAILED, reason, evidence | self._proof(test.wealth, examples)
        )

    def _proof(self, odds: float, examples: list[JudgedVote]) -> dict[str, Any]:
        missed = [each for each in examples if not (each.agreed or isnan(each.expected))]
        return {
            "odds": round(min(odds, _LONGEST_ODDS)),
            "odds_needed": round(self._evidence.thresholds.proof),
            "examples": [self._example(each) for each in missed[-_EXAMPLES:]],
        }

    def _example(self, example: JudgedVote) -> dict[str, str]:
        cell = self._ledger.votes.cell[example.row]
        view = self._beliefs.view_of(cell)
        label = view.brief(self._beliefs.value_of(example.row))
        return {
            "item": self._ledger.items[cell],
            "view": view.name,
            "label": label,
            "expected": view.brief(example.expected),
        }


def example_items(evidence: dict[str, Any]) -> str:
    """Name a ban's latest examples. A worker may be shown a reason, so only alerts add this."""
    items = [shown(each["item"]) for each in evidence["examples"][-_EXAMPLES_IN_SENTENCE:]]
    return f" See {' and '.join(items)}." if items else ""
