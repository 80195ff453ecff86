"""Decide whether the evidence proves a worker bad, and put the proof into words.

The running betting score only says when to hold a trial. The trial judges the worker's labels again
by what gold and peers say now, and convicts only if every innocent account of them is rejected too.
"""

from collections import defaultdict
from math import log
from typing import Any

import numpy as np
from msgspec import Struct

from streamer.arrays import Floats, Ints
from streamer.core.evidence import betting
from streamer.core.evidence.evidence import Evidence
from streamer.core.evidence.reasons import BanReason, BanReasons, JudgedVote
from streamer.core.fit.beliefs import MAX_PEERS, Beliefs, peers_of
from streamer.core.kinds.ballots import INDEPENDENT, MODELS
from streamer.core.kinds.base import OWN, Alternative, Alternatives, Case
from streamer.core.kinds.skill import Ballot, Skill
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats, ints, whole

_CARELESS, _ATTENTIONS = "careless", 13
_LONGEST_RESPITE = 100  # judged labels between trials of a worker who had an explanation
_MAX_SHIELD_CASES, _MAX_SHIELD_PEERS, _LEAST_SHIELD_PAIRS = 100, 16, 10
_FOLLOWING = 0.1  # how much more often a member agrees with their group than with other people


class Finding(Struct):
    """What a trial found."""

    reasons: list[BanReason] = []
    unheard: bool = False  # labels were left out because their crowd is at chance


class _Part(Struct):
    """The cases of one skill, as places in the list of all cases."""

    skill: Skill
    places: Ints
    rows: Ints
    alternatives: Alternatives
    factors: dict[str, Floats]  # by explanation


class BanTest:
    """Holds trials. It corrects running scores, and adopts a misreading that explains a worker."""

    max_cases = 1_000  # a worker's latest judged labels

    def __init__(self, ledger: Ledger, beliefs: Beliefs, evidence: Evidence) -> None:
        self._ledger, self._beliefs, self._evidence = ledger, beliefs, evidence
        self._reasons = BanReasons(ledger, beliefs, evidence)

    def test(self, worker: int, spam: bool = True) -> Finding:
        """Return the proven charges. With `spam`, correct the worker's running score as well."""
        finding, floor = Finding(), self._evidence.gold[worker].floor
        if floor and floor.wealth >= self._evidence.thresholds.proof:
            finding.reasons.append(self._reasons.floor(worker, floor))
        if spam and (charge := self._test_for_spam(worker, finding)):
            finding.reasons.append(charge)
        return finding

    def is_shielded(self, worker: int) -> bool:
        """Say whether a worker follows a bloc that may yet be the one that is right."""
        ledger, beliefs = self._ledger, self._beliefs
        source, named = beliefs.sources.by_worker.source[worker], beliefs.sources.named
        if source <= MODELS or named.findings.get(source) == "poor":
            return False
        if source in named.found:
            return True
        matches: tuple[list[bool], list[bool]] = [], []  # with other people, and with the group
        for row in ledger.present(ledger.rows_by(worker, _MAX_SHIELD_CASES)).tolist():
            model = beliefs.view_of(cell := ledger.votes.cell[row]).model
            for other, ballot in beliefs.ballots_in(cell, _MAX_SHIELD_PEERS).items():
                if other != row and ballot.source != MODELS:
                    alike = model.matches(beliefs.value_of(row), beliefs.value_of(other))
                    matches[ballot.source == source].append(alike)
        if min(map(len, matches)) < _LEAST_SHIELD_PAIRS:
            return True
        return bool(np.mean(matches[1]) > np.mean(matches[0]) + _FOLLOWING)

    def _admissible_peers(self, peers: list[Ballot]) -> list[Ballot]:
        """Leave out the undecided blocs that were found, and a declared one that stands alone."""
        named = self._beliefs.sources.named
        peers = [p for p in peers if p.source not in named.found or p.source in named.findings]
        sources = {peer.source for peer in peers}
        alone = len(sources) == 1 and not sources & {INDEPENDENT, *named.findings}
        return [] if alone else peers

    def _test_for_spam(self, worker: int, finding: Finding) -> BanReason | None:
        evidence, scored = self._evidence, self._beliefs.totals.scored[worker]
        e_values, proof = evidence.e_values, evidence.thresholds.proof
        admitted, staked = self._admit(worker, finding)
        e_values.retest_at[worker] = scored + 1 + len(admitted) // 32
        if not admitted:
            e_values.retest_at[worker] += scored // 8
            if not finding.unheard:
                e_values.wealth[worker] = staked[0]
            return None
        stakes, rows = np.diff(staked), np.array(list(admitted))
        since = int(betting.log_returns(stakes, floats(evidence.bets.factor, rows)).argmax())
        parts = self._predict(rows, list(admitted.values()), since)
        factors = np.zeros(len(rows))
        for part in parts:
            factors[part.places] = part.factors[OWN]
        wealth = betting.wealth_of(betting.log_returns(stakes, factors))
        evidence.set_factors(rows, factors)
        if wealth >= proof or not finding.unheard:
            e_values.wealth[worker] = wealth
        if wealth < proof:
            return None

        rarity = 0.0
        for part in parts:
            late, best = part.places >= since, _best_alternative(part, since)[1]
            factors[part.places[late]] = part.factors[best][late]
            rarity += part.alternatives.by_name[best].rarity
        best_alternative = betting.wealth_of(betting.log_returns(stakes, factors) + rarity)
        if best_alternative >= proof:
            return self._reasons.spam(_judged_votes(parts, since), min(wealth, best_alternative))
        if factors[since:].sum() + rarity < 0:  # not just unrefuted: it beats the habits
            e_values.wealth[worker] = best_alternative
            if not any([self._adopt(part, since) for part in parts]):  # noqa: C419  # each adopts
                e_values.retest_at[worker] += min(scored // 8, _LONGEST_RESPITE)
        return None

    def _admit(self, worker: int, finding: Finding) -> tuple[dict[int, Case], list[float]]:
        """Return the latest admissible votes by row, and the stakes before them and up to each."""
        votes, beliefs, rows = self._ledger.votes, self._beliefs, self._ledger.rows_by(worker)
        usable = (whole(beliefs.judgements.weight)[rows] > 0) & ~whole(votes.excused)[rows]
        usable &= ~whole(votes.outdated)[rows]
        judged = np.flatnonzero(usable)
        dropped = int(judged[-self.max_cases - 1]) + 1 if len(judged) > self.max_cases else 0
        cases, staked, judged = {}, [betting.staked_before(dropped)], judged[-self.max_cases :]
        for position, row in zip(judged.tolist(), rows[judged].tolist(), strict=True):
            cell = votes.cell[row]
            view = beliefs.view_of(cell)
            gold, findings = view.gold.get(cell), view.findings
            finding.unheard |= findings.at_chance
            if findings.at_chance or (gold is None and not findings.agreed):
                continue
            if gold is not None and cell in findings.set_aside:
                continue
            ballots = beliefs.ballots_in(cell, MAX_PEERS) if gold is None else {}
            if row not in ballots:
                skill, source = (
                    beliefs.skills[beliefs.judgements.skill[row]],
                    beliefs.sources.by_worker.source[worker],
                )
                ballots[row] = Ballot(*beliefs.answer_of(row), skill, source=source)
            if (peers := self._admissible_peers(peers_of(row, ballots))) or gold is not None:
                cases[row] = Case(ballots[row], peers, gold)
                staked.append(betting.staked_before(position + 1))
        return cases, staked

    def _predict(self, rows: Ints, cases: list[Case], since: int) -> list[_Part]:
        by_skill: dict[int, list[int]] = defaultdict(list)
        for place, case in enumerate(cases):
            by_skill[case.ballot.skill.index].append(place)
        parts, ledger, attention = [], self._ledger, self._evidence.thresholds.attention
        for index, listed in by_skill.items():
            skill, places = self._beliefs.skills[index], np.array(listed)
            start = int(np.searchsorted(places, since)) % len(places)
            alternatives = self._beliefs.views[skill.view].model.alternatives_for(
                skill, [cases[at] for at in listed], start
            )
            habit = floats(self._evidence.bets.habit, rows[places])
            habit = np.where(np.isnan(habit), np.log(alternatives.flat), habit)
            views = ints(ledger.cells.views, ints(ledger.votes.cell, rows[places]))
            factors = {
                name: _bets_against(account, habit, attention) / views
                for name, account in alternatives.by_name.items()
            }
            factors[_CARELESS] = (
                habit - _log_chances_if_careless(alternatives, start, attention)
            ) / views
            alternatives.by_name[_CARELESS] = Alternative(alternatives.flat)
            parts.append(_Part(skill, places, rows[places], alternatives, factors))
        return parts

    def _adopt(self, part: _Part, since: int) -> bool:
        """Judge a skill's labels from now on by the misreading that explains them, if one does."""
        late, (against, best) = part.places >= since, _best_alternative(part, since)
        reading = part.alternatives.by_name[best].reading
        if reading is None or against > -log(self._evidence.thresholds.suspicion):
            return False
        self._beliefs.adopt(part.skill, reading)
        self._evidence.set_factors(part.rows, part.factors[best] * late)
        # What came before was judged by the old reading, and would refute the new one.
        self._ledger.excuse(part.rows[~late])
        return True


def _log_chances_if_careless(alternatives: Alternatives, since: int, least: float) -> Floats:
    """Predict the labels of an acceptable worker who guesses when inattentive, at the best rate.

    Where the truth hardly varies, habits predict such a worker better than a typical one does.
    """
    attention = np.linspace(least, 1, _ATTENTIONS)[:, None, None]
    attentive = [each.chances for each in alternatives.by_name.values() if not each.rarity]
    chances = attention * np.array(attentive) + (1 - attention) * alternatives.flat
    logs = np.log(chances + 1e-300).reshape(-1, len(alternatives.flat))
    best: Floats = logs[logs[:, since:].sum(axis=1).argmax()]
    return best


def _bets_against(account: Alternative, habit: Floats, attention: float) -> Floats:
    if account.rarity and account.blind is not None:
        # A misreading excuses an attentive worker whose labels follow the items. Having the mix of
        # labels that it implies is not enough.
        habit, attention = np.log((np.exp(habit) + account.blind) / 2), (1 + attention) / 2
    return betting.factors_of(np.ascontiguousarray(account.chances, np.float64), habit, attention)


def _best_alternative(part: _Part, since: int) -> tuple[float, str]:
    """Return the log odds against the likeliest account of the late labels, and its name."""
    late, accounts = part.places >= since, part.alternatives.by_name
    return min((part.factors[name][late].sum() + accounts[name].rarity, name) for name in accounts)


def _judged_votes(parts: list[_Part], since: int) -> list[JudgedVote]:
    found: list[tuple[Any, ...]] = []
    for part in parts:
        late, alternatives = part.places >= since, part.alternatives
        columns = (part.rows, alternatives.consensus, alternatives.agreed)
        found += zip(*(column[late].tolist() for column in columns), strict=True)
    return [JudgedVote(*each) for each in sorted(found)]
