"""Decide whether a worker's labels ignore the items. This is the one rule, for every kind.

The running e-value (`betting`) only says when to test. The test judges the worker's latest labels
again, by what gold and peers say now, against each of these hypotheses:

1. They are a typical worker. If that is not rejected, nothing follows.
2. They attend in some other way: the kind's alternatives, and their `own_mix`. If one of these
   predicts the labels better than the worker's habits do, they are cleared. If all are rejected,
   the labels are spam.

In between they only differ, and so does a worker whose labels are proven to follow the items,
however loosely. A small panel is a poor measure of what is typical, and a model harms nobody by
staying: there an own mix needs less attention and variety.
"""

from math import fsum, inf, log
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from streamer.arrays import Bools, Floats, Ints
from streamer.core.api.outputs import Hold
from streamer.core.evidence import betting, own_mix
from streamer.core.evidence.cases import cases_of, weights_of
from streamer.core.evidence.evidence import Evidence
from streamer.core.evidence.reasons import BanReason, BanReasons, JudgedVote
from streamer.core.fit.beliefs import Beliefs
from streamer.core.kinds.alternatives import OWN, Alternative, Alternatives, Cases
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.skill import Skill
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats, whole

SMALL_PANEL = 7  # people at work, or fewer

_VARIETY = 0.58  # see `own_mix`
_CARELESS, _ATTENTIONS = "careless", 13
_HARDLY_VARIES = 0.95  # of a worker's items have one answer
_SOME_ATTENTION = np.array([0.1, 0.2, 0.4])[:, None]
_LONGEST_WAIT = 100  # judged labels between tests of a worker whom an alternative has cleared
_HOPELESS = 1e6
_APPEAL_GROWTH = 2  # a proven case is tested again when its labels have grown so many times
_MAX_SHIELD_CASES, _MAX_SHIELD_PEERS, _LEAST_SHIELD_PAIRS = 100, 16, 10
_FOLLOWING = 0.1  # how much more often a member agrees with their group than with other people

_Where = tuple[Ints, Ints, Bools]  # the first arrays of a _Part


class Finding(Struct):
    """What a test found."""

    reasons: list[BanReason] = []
    hold: Hold | None = None  # without reasons: why the evidence is neither enough nor gone
    is_appeal: bool = False  # so no reason is put into words
    refuted: bool = False  # the labels clearly speak for the worker


class _Least(NamedTuple):
    """What is asked of a worker who has their own mix."""

    attention: float
    variety: float
    is_suspect: bool  # an extreme mix counts against them, unless the view is subjective


class _Part(Struct):
    """The cases of one skill, as places in the list of all cases."""

    skill: Skill
    rows: Ints
    places: Ints
    late: Bools  # from the point at which the labels turned, or all
    alternatives: Alternatives
    against_typical: Floats  # log factors of the e-value
    best: str  # the alternative that predicts the late labels best
    against_best: Floats
    rarity: float  # log odds against it, before the labels are seen
    follows: Floats  # (attention,) log odds that the late labels follow the items at all


class BanTest:
    """Runs the test. It corrects running e-values, and adopts a misreading that fits a worker."""

    max_cases = 1_000  # a worker's latest judged labels

    def __init__(self, ledger: Ledger, beliefs: Beliefs, evidence: Evidence) -> None:
        self._ledger, self._beliefs, self._evidence = ledger, beliefs, evidence
        self._reasons = BanReasons(ledger, beliefs, evidence)

    def test(self, worker: int, spam: bool = True) -> Finding:
        """Return the grounds for a ban. With `spam`, correct the running e-value as well."""
        finding, floor = Finding(), self._evidence.gold[worker].floor
        if floor and floor.wealth >= self._evidence.thresholds.proof:
            finding.reasons.append(self._reasons.floor(worker, floor))
        if spam and (reason := self._test_for_spam(worker, finding)):
            finding.reasons.append(reason)
        return finding

    def is_refuted(self, worker: int) -> bool:
        """Say whether the labels of a worker with a proven case now clearly speak for them."""
        finding = Finding(is_appeal=True)
        self._test_for_spam(worker, finding)
        return finding.refuted

    def people_at_work(self) -> int:
        """Return how many people, banned or not, have a label among the policy's latest."""
        ledger, count = self._ledger, len(self._ledger.workers)
        since = max(ledger.tally.votes - ledger.policy.bans.limit_window, 0)
        voters, sources = ledger.voters.rows[:count], self._beliefs.sources.by_worker.rows[:count]
        working = (voters["newest"] >= since) & (voters["labels"] > 0)
        return int(np.count_nonzero(working & (sources["source"] != MODELS)))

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
            view = beliefs.view_of(cell := ledger.votes.cell[row])
            for other, ballot in beliefs.ballots_in(cell, _MAX_SHIELD_PEERS).items():
                if other != row and ballot.source != MODELS:
                    alike = view.matches(beliefs.value_of(row), beliefs.value_of(other))
                    matches[ballot.source == source].append(alike)
        if min(map(len, matches)) < _LEAST_SHIELD_PAIRS:
            return True
        return bool(np.mean(matches[1]) > np.mean(matches[0]) + _FOLLOWING)

    def _test_for_spam(self, worker: int, finding: Finding) -> BanReason | None:
        evidence, scored = self._evidence, self._beliefs.totals.scored[worker]
        e_values, proof = evidence.e_values, evidence.thresholds.proof
        rows, failed, cases, staked = self._admit(worker, finding)
        e_values.appeal_at[worker] = max(_APPEAL_GROWTH * scored, scored + _LONGEST_WAIT)
        e_values.retest_at[worker] = scored + 1 + len(rows) // 32
        if not len(rows):
            e_values.retest_at[worker] += scored // 8
            if not finding.hold:
                e_values.wealth[worker] = staked[0]
            return None
        stakes = np.diff(staked)
        since = int(betting.log_returns(stakes, floats(evidence.bets.factor, rows)).argmax())
        parts = self._predict(worker, rows, failed, cases, since)
        factors = np.zeros(len(rows))
        for part in parts:
            factors[part.places] = part.against_typical
        wealth = betting.wealth_of(betting.log_returns(stakes, factors))
        evidence.set_factors(rows, factors)
        if wealth >= proof or not finding.hold:
            e_values.wealth[worker] = wealth
        follows = betting.wealth_of(np.sum([part.follows for part in parts], axis=0))
        follows /= len(_SOME_ATTENTION)
        finding.refuted = wealth < 1 / evidence.thresholds.suspicion or follows >= proof
        if wealth < proof:
            return None

        for part in parts:
            factors[part.places[part.late]] = part.against_best[part.late]
        rarity = fsum(part.rarity for part in parts)
        e_value = betting.wealth_of(betting.log_returns(stakes, factors) + rarity)
        finding.refuted |= e_value < 1 / evidence.thresholds.suspicion
        sources = self._beliefs.sources
        if sources.strengths.is_viewpoint[sources.by_worker.source[worker]]:
            follows = inf  # they agree with each other, so they look at the items
        if finding.is_appeal:
            if e_value > _HOPELESS:  # only the running e-value brings another appeal
                e_values.appeal_at[worker] = 2**31 - 1
            return None
        if follows < proof <= e_value / max(follows, 1):
            return self._reasons.spam(_judged_votes(parts), min(wealth, e_value))
        if factors[since:].sum() + rarity < 0:
            e_values.wealth[worker], finding.hold = e_value, None
            if any([self._adopt(part) for part in parts]):  # noqa: C419  # each adopts
                return None
        elif sources.by_worker.source[worker] != MODELS:
            finding.hold = "differs"
        if follows >= proof or not finding.hold:
            e_values.retest_at[worker] += min(scored // 8, _LONGEST_WAIT)
        return None

    def _admit(self, worker: int, finding: Finding) -> tuple[Ints, Bools, Cases, Floats]:
        """Return the latest admissible votes, and the stakes before them and up to each.

        Between those: which of them failed a random check, and the cases of the rest.
        """
        ledger, beliefs, rows = self._ledger, self._beliefs, self._ledger.rows_by(worker)
        usable = (whole(beliefs.judgements.weight)[rows] > 0) & ~whole(ledger.votes.excused)[rows]
        usable &= ~whole(ledger.votes.outdated)[rows]
        judged = np.flatnonzero(usable)
        dropped = int(judged[-self.max_cases - 1]) + 1 if len(judged) > self.max_cases else 0
        judged = judged[-self.max_cases :]
        views = np.unique(whole(ledger.cells.view)[whole(ledger.votes.cell)[rows[judged]]])
        if any(beliefs.views[view].findings.at_chance for view in views.tolist()):
            finding.hold = "no_agreement"
        rows, failed = rows[judged], np.zeros(len(judged), np.bool_)
        if ledger.register.rejections:
            failed[:] = [ledger.has_failed_check(row) for row in rows.tolist()]
        kept = failed.copy()
        kept[~failed], cases = cases_of(ledger, beliefs, rows[~failed])
        staked = betting.staked_by(np.append(dropped, judged[kept] + 1))
        return rows[kept], failed[kept], cases, staked

    def _predict(
        self, worker: int, rows: Ints, failed: Bools, cases: Cases, since: int
    ) -> list[_Part]:
        """Return a part for each of the worker's skills, and one for any failed checks."""
        parts, beliefs, weights = [], self._beliefs, weights_of(self._ledger, rows)
        is_model = beliefs.sources.by_worker.source[worker] == MODELS
        attention = self._evidence.thresholds.attention
        least = _Least((1 + attention) / 2, _VARIETY, is_suspect=True)
        if is_model:
            least = _Least(least.attention / 2, _VARIETY / 2, is_suspect=False)
        elif self.people_at_work() <= SMALL_PANEL:
            least = _Least(attention, _VARIETY / 2, is_suspect=False)
        for index in np.unique(cases.own["skill"]).tolist():
            skill, own = beliefs.skills[index], cases.own["skill"] == index
            places = np.flatnonzero(~failed)[own]
            start = int(places.searchsorted(since)) % len(places)
            found = beliefs.views[skill.view].model.alternatives_for(skill, cases.only(own), start)
            where = rows[places], places, places >= since
            parts.append(self._compare(skill, where, found, weights[places], least))
        if len(places := np.flatnonzero(failed)):
            where = rows[places], places, places >= since
            parts.append(self._failed_checks(where, weights[places]))
        return parts

    def _compare(
        self,
        skill: Skill,
        where: _Where,
        found: Alternatives,
        weights: Floats,
        least: _Least,
    ) -> _Part:
        """Bet against each alternative."""
        (rows, _, late), attention = where, self._evidence.thresholds.attention
        start, habit = int(late.argmax()), floats(self._evidence.bets.habit, rows)
        habit = np.where(np.isnan(habit), np.log(found.flat), habit)
        bets = {name: _bets_against(each, habit, attention) for name, each in found.by_name.items()}
        rarity = {name: each.rarity for name, each in found.by_name.items()}
        follows = np.zeros(len(_SOME_ATTENTION))
        commonest = np.unique(found.consensus[start:], return_counts=True)[1].max()
        if found.mix is None or commonest >= _HARDLY_VARIES * late.sum():
            bets[_CARELESS] = habit - _log_chances_if_careless(found, start, attention)
        if found.mix is not None:
            ways = own_mix.alternatives_of(found.mix, start, least.variety)
            is_suspect = least.is_suspect and not self._beliefs.views[skill.view].row.subjective
            for name, (lifts, against) in ways.items():
                rarity[name] = against * is_suspect
                bets[name] = -np.log1p(least.attention * (lifts - 1))
                follows = np.maximum(follows, _log_odds_of_following(lifts, weights * late))
        best = min(bets, key=lambda name: bets[name] @ (weights * late) + rarity.get(name, 0.0))
        factors = bets[OWN] * weights, best, bets[best] * weights
        return _Part(skill, *where, found, *factors, rarity.get(best, 0.0), follows)

    def _failed_checks(self, where: _Where, weights: Floats) -> _Part:
        """Bet on labels that are only known to be wrong. No alternative explains them better."""
        (rows, _, late), evidence = where, self._evidence
        chances, habit = evidence.chances_of_failed_checks(rows.tolist()), evidence.bets.habit
        lifts = np.nan_to_num(chances * np.exp(-floats(habit, rows)), nan=1.0)
        bets = -np.log1p(evidence.thresholds.attention * (lifts - 1)) * weights
        found = Alternatives({}, chances, np.full(len(rows), np.nan), np.zeros(len(rows), np.bool_))
        skill = self._beliefs.skills[self._beliefs.judgements.skill[rows[-1]]]
        follows = _log_odds_of_following(lifts, weights * late)
        return _Part(skill, *where, found, bets, OWN, bets, 0.0, follows)

    def _adopt(self, part: _Part) -> bool:
        """Judge a skill's labels from now on by the misreading that explains them, if one does."""
        late, found = part.late, part.alternatives.by_name.get(part.best)
        permutation = found.permutation if found else None
        against = part.against_best @ late + part.rarity
        if permutation is None or against > -log(self._evidence.thresholds.suspicion):
            return False
        self._beliefs.adopt(part.skill, permutation)
        self._evidence.set_factors(part.rows, part.against_best * late)
        # What came before was judged by the old reading, and would refute the new one.
        self._ledger.excuse(part.rows[~late])
        return True


def _log_odds_of_following(lifts: Floats, weights: Floats) -> Floats:
    odds: Floats = np.log1p(_SOME_ATTENTION * (lifts - 1)) @ weights
    return odds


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


def _bets_against(alternative: Alternative, habit: Floats, attention: float) -> Floats:
    if alternative.rarity and alternative.blind is not None:
        # A misreading excuses an attentive worker whose labels follow the items. Having the mix of
        # labels that it implies is not enough.
        habit, attention = np.log((np.exp(habit) + alternative.blind) / 2), (1 + attention) / 2
    return betting.factors_of(
        np.ascontiguousarray(alternative.chances, np.float64), habit, attention
    )


def _judged_votes(parts: list[_Part]) -> list[JudgedVote]:
    found: list[tuple[Any, ...]] = []
    for part in parts:
        late, alternatives = part.late, part.alternatives
        columns = (part.rows, alternatives.consensus, alternatives.agreed)
        found += zip(*(column[late].tolist() for column in columns), strict=True)
    return [JudgedVote(*each) for each in sorted(found)]
