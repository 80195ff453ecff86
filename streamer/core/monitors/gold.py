"""Tell a person when the crowd fails gold: one item, or far too many.

One item is `suspect_gold` if good workers fail it more often than a hard item explains. A view has
`crowd_against_gold` if it fails more items than its confidence allows. They may be the hardest, or
wrong, or the crowd may be; `fit.failed_gold` says what the model does meanwhile.
"""

from collections import Counter
from itertools import compress
from math import fsum, isnan, log
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc

from streamer.core.api.fields import in_view, shown
from streamer.core.api.outputs import AlertKind, WorkerStatus
from streamer.core.fit.beliefs import MAX_PEERS, Beliefs
from streamer.core.fit.view import View
from streamer.core.fit.window import IndexedWindow
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.codebook import Answer
from streamer.core.kinds.fitting import Fit
from streamer.core.kinds.optional import Composite
from streamer.core.kinds.skill import Ballot
from streamer.core.ledger.alerts import AlertBook, Subject
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import whole
from streamer.core.monitors.status import Statuses

_SUSPECT_AT = log(100)  # log-odds that the answer is wrong, against that the item is just hard
_HARD_ITEM = 0.25  # the share of good workers who may fail sound gold, at least
_WRONG_ITEM = 0.85  # and who fail wrong gold
_IN_GOOD_STANDING = (WorkerStatus.NEW, WorkerStatus.OK)

_LEAST_FAILED = 3
_RAISED, _KEPT = (0.4, 0.01), (0.3, 0.05)  # the share failed, and the chance of so many
_LEAST_DOUBT = 0.1  # of the surest consensus
_LATEST = 500  # gold items
_LISTED, _NAMED = 20, 3


class SuspicionChange(NamedTuple):
    """Gold has become suspect, or has stopped being so."""

    reason: str
    evidence: dict[str, Any]


def suspicion_change(
    ledger: Ledger, beliefs: Beliefs, statuses: Statuses, cell: int, value: float
) -> SuspicionChange | None:
    """Return why a gold item's `suspect` should change, if the crowd's answer is `value`."""
    gold, view = ledger.register.gold[cell], beliefs.view_of(cell)
    model, findings, truth = view.model, view.findings, beliefs.known_value(cell, gold.label)
    if isnan(truth):  # it came before the item's pair was known
        reason = (
            f"Gold item {shown(ledger.items[cell])} is marked {shown(gold.label)}, which is not in "
            f"its pair {shown(ledger.pair_of(cell))}. It judges nobody until it is corrected."
        )
        return None if gold.suspect else SuspicionChange(reason, {"gold": gold.label})
    everyone = beliefs.ballots_in(cell, MAX_PEERS).values()
    ballots = [ballot for ballot in everyone if ballot.counted and ballot.source != MODELS]
    # How hard gold usually is shows in the other items alone.
    values = np.array([view.value_of(Answer(each.code, each.number)) for each in ballots], float)
    own = view.match_all(values, np.array([truth])).tolist()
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
        return (
            SuspicionChange("A bloc gives the gold answer, and may be right.", {})
            if gold.suspect
            else None
        )
    if gold.suspect:
        return SuspicionChange("Later labels bear the gold answer out.", {}) if odds < 0 else None
    # A crowd that leans one way fails sound gold too, but then the model has corrected for it.
    if odds < _SUSPECT_AT or isnan(value) or view.matches(value, truth):
        return None
    failed, crowd = passed.count(False), view.brief(value)
    reason = (
        f"Gold item {shown(ledger.items[cell])} is marked {shown(gold.label)}, but {failed} "
        f"of {len(trusted)} workers in good standing disagree, and the crowd says "
        f"{shown(crowd)}. It judges nobody until it is corrected."
    )
    return SuspicionChange(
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


class _Failure(NamedTuple):
    item: str
    gold: str
    crowd: str


def report_conflict(
    alerts: AlertBook,
    ledger: Ledger,
    beliefs: Beliefs,
    view: View,
    gathered: IndexedWindow,
    fit: Fit,
) -> None:
    """Raise or resolve `crowd_against_gold`, by what a refit made of the gold items' votes."""
    register = ledger.register
    subject = Subject(AlertKind.CROWD_AGAINST_GOLD, view=view.name)
    tested = whole(beliefs.truths.has_gold)[gathered.cells] & (gathered.shares.voices > 1)
    failures, doubts = [], []
    for place in np.flatnonzero(tested)[-_LATEST:].tolist():
        cell, value = int(gathered.cells[place]), float(fit.value[place])
        truth = beliefs.known_value(cell, register.gold[cell].label)
        if register.gold[cell].outdated:
            continue
        if truth == truth and (cell in view.gold or cell not in register.rulings):
            doubts.append(max(1 - float(fit.uncorrected[place]), _LEAST_DOUBT))
            if not view.matches(value, truth):
                failures.append(_Failure(ledger.items[cell], view.spell(truth), view.spell(value)))
    failed, total = len(failures), len(doubts)
    share, p_value = _KEPT if subject in alerts.open else _RAISED
    if (
        failed < max(_LEAST_FAILED, share * total)
        or bdtrc(failed - 1, total, np.mean(doubts)) > p_value
    ):
        alerts.resolve(
            subject, f"The crowd's answer now matches {total - failed} of {total} gold items."
        )
    elif subject not in alerts.open or failed >= 1.5 * alerts.open[subject].evidence["failed"]:
        items = [each.item for each in failures[:_LISTED]]
        evidence = {"failed": failed, "gold_items": total, "items": items}
        alerts.fire(subject, _reason(failures, total, view.name), evidence)


def _reason(failures: list[_Failure], total: int, view: str) -> str:
    items = ", ".join(shown(each.item) for each in failures[:_NAMED])
    (gold, crowd), times = Counter(each[1:] for each in failures).most_common(1)[0]
    usual = (
        f" On {times}, gold says {shown(gold)} and the crowd {shown(crowd)}." if times > 1 else ""
    )
    return (
        f"The crowd's answer differs from gold on {len(failures)} of {total} items{in_view(view)}, "
        f"such as {items}.{usual} Check those answers, and whether the task shows the classes as "
        "the gold names them. If the gold is right, add a few dozen ordinary items, picked at "
        "random: they show whether the crowd is wrong on the rest too."
    )
