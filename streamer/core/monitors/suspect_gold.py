"""Gold that good workers fail more often than a hard item explains."""

from collections import Counter
from itertools import compress
from math import fsum, isnan, log
from typing import Any, NamedTuple

import numpy as np

from streamer.core.api.fields import shown
from streamer.core.api.outputs import WorkerStatus
from streamer.core.fit.beliefs import MAX_PEERS, Beliefs
from streamer.core.fit.view import View
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.base import Answer
from streamer.core.kinds.optional import Composite
from streamer.core.kinds.skill import Ballot
from streamer.core.ledger.ledger import Ledger
from streamer.core.monitors.status import Statuses

_SUSPECT_AT = log(100)  # log-odds that the answer is wrong, against that the item is just hard
_HARD_ITEM = 0.25  # the share of good workers who may fail sound gold, at least
_WRONG_ITEM = 0.85  # and who fail wrong gold
_IN_GOOD_STANDING = (WorkerStatus.NEW, WorkerStatus.OK)


class Turn(NamedTuple):
    """Gold has become suspect, or has stopped being so."""

    reason: str
    evidence: dict[str, Any]


def turn_of(
    ledger: Ledger, beliefs: Beliefs, statuses: Statuses, cell: int, value: float
) -> Turn | None:
    """Return why a gold item's `suspect` should change, if the crowd's answer is `value`."""
    gold, view = ledger.register.gold[cell], beliefs.view_of(cell)
    model, findings, truth = view.model, view.findings, beliefs.known_value(cell, gold.label)
    if isnan(truth):  # it came before the item's pair was known
        reason = (
            f"Gold item {shown(ledger.items[cell])} is marked {shown(gold.label)}, which is not in "
            f"its pair {shown(ledger.pair_of(cell))}. It judges nobody until it is corrected."
        )
        return None if gold.suspect else Turn(reason, {"gold": gold.label})
    everyone = beliefs.ballots_in(cell, MAX_PEERS).values()
    ballots = [ballot for ballot in everyone if ballot.counted and ballot.source != MODELS]
    # How hard gold usually is shows in the other items alone.
    own = [view.matches(view.value_of(Answer(b.code, b.number)), truth) for b in ballots]
    failures = max(findings.gold_wrong - own.count(False), 0)
    passes = max(findings.gold_right - own.count(True), 0)
    is_trusted = [statuses.of(each.skill.worker) in _IN_GOOD_STANDING for each in ballots]
    trusted, passed = list(compress(ballots, is_trusted)), list(compress(own, is_trusted))
    hard = max((failures + 1) / (failures + passes + 2), _HARD_ITEM)
    odds = _log_odds_wrong(trusted, passed, hard)
    if isinstance(
        model, Composite
    ):  # long answers seldom pass even sound gold, but they come near it
        alike = model.similarity(
            np.array([each.code for each in trusted], float), np.array([truth])
        )
        near = (alike >= findings.crowd.accuracy / 2).tolist()
        odds = max(odds, _log_odds_wrong(trusted, near, _HARD_ITEM))
    if _has_a_bloc_behind_it(beliefs, view, ballots, truth):
        return Turn("A bloc gives the gold answer, and may be right.", {}) if gold.suspect else None
    if gold.suspect:
        return Turn("Later labels bear the gold answer out.", {}) if odds < 0 else None
    # A crowd that leans one way fails sound gold too, but then the model has corrected for it.
    if odds < _SUSPECT_AT or isnan(value) or view.matches(value, truth):
        return None
    failed, crowd = passed.count(False), view.brief(value)
    reason = (
        f"Gold item {shown(ledger.items[cell])} is marked {shown(gold.label)}, but {failed} "
        f"of {len(trusted)} workers in good standing disagree, and the crowd says "
        f"{shown(crowd)}. It judges nobody until it is corrected."
    )
    return Turn(
        reason,
        {"gold": view.brief(truth), "crowd": crowd, "failed": failed, "workers": len(trusted)},
    )


def _log_odds_wrong(ballots: list[Ballot], passed: list[bool], hard: float) -> float:
    """Return the log odds that gold is wrong, where a share `hard` fail it if it is sound."""
    wrong = max(_WRONG_ITEM, (1 + hard) / 2)
    return fsum(
        ballot.share * log((1 - wrong) / (1 - hard) if right else wrong / hard)
        for ballot, right in zip(ballots, passed, strict=True)
    )


def _has_a_bloc_behind_it(beliefs: Beliefs, view: View, ballots: list[Ballot], gold: float) -> bool:
    """Say whether a bloc gives the answer. It is then what shows who is right."""
    named, lead = beliefs.sources.named, Counter[int]()
    for each in ballots:
        if each.source in named.found and named.findings.get(each.source) != "poor":
            right = view.matches(view.value_of(Answer(each.code, each.number)), gold)
            lead[each.source] += 1 if right else -1
    return max(lead.values(), default=0) > 0
