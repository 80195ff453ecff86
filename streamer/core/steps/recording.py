"""The way of a new vote in a batch, which records it and weighs nothing until the end."""

from math import nan
from typing import Any

from streamer.arrays import Floats, Ints, Records
from streamer.core.compiled import compiled_in_place
from streamer.core.evidence import betting
from streamer.core.evidence.betting import EvidenceArrays
from streamer.core.fit.tables import BeliefArrays, enter_vote
from streamer.core.kinds import live
from streamer.core.ledger.votes import LedgerArrays, add_vote, find_vote


@compiled_in_place
def record_labels(
    facts: LedgerArrays,
    beliefs: BeliefArrays,
    evidence: EvidenceArrays,
    view: Any,
    members: Records,
    inbox: Records,
    start: int,
) -> int:
    """Record new votes in one view, by workers who have a skill. Return the first place left."""
    for place in range(start, len(inbox)):
        label = inbox[place]
        worker, skill = label.worker, members[label.worker].skill
        if label["view"] != view.index or skill < 0:
            return place
        if find_vote(facts.votes, facts.lookup, label.cell, worker) >= 0:
            return place
        row = add_vote(facts, label, False)
        enter_vote(beliefs, view, row, worker, skill, label)
        betting.stake(evidence, row, worker, facts.voters[worker].arrived - 1, nan)
    return len(inbox)


@live.for_any_model
def find_habits(model: Any, slots: Ints, codes: Ints, numbers: Floats, habits: Floats) -> None:
    """Fill in the `live.habit` of many votes in turn."""
    for place in range(len(habits)):
        habits[place] = live.habit(model, slots[place], codes[place], numbers[place])
