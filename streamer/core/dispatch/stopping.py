"""When an item needs no more labels.

An item is settled once it is sure enough. It is disputed once it is still unsure and the labels
that it may yet get are unlikely to change its answer: errors on a hard item go together, so each
further label adds less. A finished item reopens only on real doubt, since every refit moves every
confidence a little. An expert could add nothing where everyone agrees, so such an item is settled
where another would be disputed. In a subjective view, no item is disputed.

A stage is one number: the status in its two low bits, and above them the labels that an open item
is expected to take, in tenths, so that a plan does not add up the rounding of many items.
"""

from math import ceil, erfc, log, sqrt, tanh
from typing import Any

from streamer.core.api.outputs import ItemStatus
from streamer.core.api.policy import StoppingPolicy
from streamer.core.compiled import compiled
from streamer.core.kinds.correlation import HIDDEN_VOTES, compiled_discount

EMPTY, OPEN, SETTLED, DISPUTED = range(4)
STATUS_BITS = 2
STATUS_MASK = 3
STATUSES = {OPEN: ItemStatus.OPEN, SETTLED: ItemStatus.SETTLED, DISPUTED: ItemStatus.DISPUTED}
PARTS = 10  # of a label, in a stage

WORTH_BUYING = 0.03  # the least chance that the remaining labels change the answer
WORTH_REOPENING = 0.06
_KEPT_ODDS = 0.5  # a settled item stays so down to this share of the target's log-odds
_HEAD_START = 2.0  # in jobs run to their end, an item that leans is often finished by a refit
_SHARE_PRIOR, _KEPT_VOTES = 3, 2  # a settled subjective item reopens only if it lacks more votes
_MOST_NEEDED = 1_000

# See `fit.tables.ViewRow`.
ViewRow = Any


@compiled
def next_stage(
    before: int, counted: int, confidence: float, changed: bool, unanimous: bool, view: ViewRow
) -> int:
    """Return an item's stage, given its last one and whether its answer has just changed."""
    if view.subjective:
        return _stage_of_shares(before, counted, confidence, view)
    if counted >= view.min_labels:
        if confidence >= view.stop_confidence:
            return SETTLED
        was = OPEN if changed else before & STATUS_MASK
        if was == SETTLED and _log_odds(confidence) >= _KEPT_ODDS * _log_odds(view.stop_confidence):
            return SETTLED
        worth = WORTH_REOPENING if was >= SETTLED else WORTH_BUYING
        if chance_of_change(counted, confidence, view) < worth:
            if not unanimous:
                return DISPUTED
            if view.ceiling == 1 or counted >= view.max_labels:  # at chance, agreement is luck
                return SETTLED
    return OPEN | int(PARTS * _labels_to_finish(counted, confidence, view) + 0.5) << STATUS_BITS


@compiled
def _stage_of_shares(before: int, counted: int, share: float, view: ViewRow) -> int:
    """Finish an item once its leading share p has a small variance: p (1 - p) / (votes + 3)."""
    share = max(share, 0.5)
    wanted = share * (1 - share) / view.share_variance - _SHARE_PRIOR
    wanted = max(min(wanted - _KEPT_VOTES * (before == SETTLED), view.max_labels), view.min_labels)
    if counted >= wanted:
        return SETTLED
    return OPEN | int(PARTS * min(ceil(wanted - counted), _MOST_NEEDED)) << STATUS_BITS


@compiled
def chance_of_change(counted: int, confidence: float, view: ViewRow) -> float:
    """Return the chance that buying up to the label limit would change the answer.

    Honest log-odds that gain `added` on average towards the truth vary by twice as much.
    """
    if counted >= view.max_labels:
        return 0.0
    if confidence <= 0.5:
        return 1 - confidence
    most = view.max_labels * _discount(view.max_labels, view)
    added = view.gain * (most - counted * _discount(counted, view))
    odds, spread = _log_odds(confidence), 2 * sqrt(max(added, 1e-9))
    if_right, if_wrong = erfc((odds + added) / spread) / 2, erfc((odds - added) / spread) / 2
    return confidence * if_right + (1 - confidence) * if_wrong


@compiled
def _labels_to_finish(counted: int, confidence: float, view: ViewRow) -> float:
    """Return how many labels an open item is expected to take, by Wald's identity.

    The votes' log-odds drift towards the truth, which may be the other answer, and pass the target
    by half a vote.
    """
    least: int = min(max(view.min_labels - counted, 1), _MOST_NEEDED)
    if confidence >= view.stop_confidence:
        return float(least)
    each = _discount(counted, view)
    start = max(_log_odds(confidence), 0.0) / each
    end = max(_log_odds(view.stop_confidence), 0.0) / each + view.vote / 2
    labels: float = (end * tanh(end / 2) - _HEAD_START * start * tanh(start / 2)) / view.pace
    room: int = min(view.max_labels - counted, _MOST_NEEDED)
    return max(float(least), min(labels, float(room)))


@compiled
def _discount(votes: int, view: ViewRow) -> float:
    return float(compiled_discount(view.correlation, votes + HIDDEN_VOTES))


@compiled
def _log_odds(chance: float) -> float:
    chance = min(max(chance, 1e-12), 1 - 1e-12)
    return log(chance / (1 - chance))


def needs_of(stage: int) -> int:
    """Return the whole labels that an item is expected to take; none unless it is open."""
    return ((stage >> STATUS_BITS) + PARTS // 2) // PARTS if stage & STATUS_MASK == OPEN else 0


def explain(
    stage: int,
    counted: int,
    confidence: float,
    rule: StoppingPolicy,
    subjective: bool = False,
    unanimous: bool = False,
) -> str:
    """Say in a sentence why an item without gold or a ruling has its status."""
    if subjective and counted >= rule.min_labels:
        said = f"from {counted:,} votes, about {confidence:.0%} of people would give this answer"
        if stage & STATUS_MASK == SETTLED:
            return f"Settled: {said}."
        return f"Open: {said}. It should take about {needs_of(stage):,} more to know the shares."
    votes = "1 vote makes" if counted == 1 else f"{counted:,} votes make"
    sure = f"{votes} it {int(confidence * 100 + 1e-9)}% sure"
    target, status = f"the {rule.confidence * 100:g}% asked for", stage & STATUS_MASK
    if status == SETTLED and confidence >= rule.confidence:
        return f"Settled: {sure}, which meets {target}."
    if status == SETTLED and unanimous:
        return f"Settled: everyone agrees, and more labels are unlikely to change that. {sure}."
    if status == SETTLED:
        return f"Settled: it once met {target}. Now {sure}, too small a fall to reopen it."
    if status == DISPUTED:
        end = "more labels are unlikely to change the answer"
        if counted >= rule.max_labels:
            end = f"the policy buys at most {rule.max_labels:,}"
        alike = "Workers tend to make the same mistakes, so even many votes can leave doubt."
        return f"Disputed: {sure}, under {target}, and {end}. {alike}"
    if counted < rule.min_labels:
        return f"Open: the policy asks for {rule.min_labels:,} votes, and it has {counted:,}."
    return f"Open: {sure}, under {target}. It should take about {needs_of(stage):,} more."
