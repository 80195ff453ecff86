"""The likelihood for up to twenty classes: a confusion matrix for each worker (Dawid and Skene)."""

from collections.abc import Sequence
from math import nan
from typing import Any, NamedTuple

import numpy as np

from streamer.arrays import Bools, Floats, Ints, Records, sums
from streamer.core.compiled import compiled_in_place
from streamer.core.kinds import live
from streamer.core.kinds.agreement import Agreement, ordered_agreement
from streamer.core.kinds.alternatives import OWN, Alternative, Alternatives, Cases, Mix
from streamer.core.kinds.ballots import MODELS
from streamer.core.kinds.base import CrowdParameters, Outcome
from streamer.core.kinds.classes import class_bias, posterior, shares
from streamer.core.kinds.classes.codebook import ClassBook
from streamer.core.kinds.classes.confusion_fit import fit_confusion, with_own_mix
from streamer.core.kinds.classes.model import ClassModel, WorkerFit
from streamer.core.kinds.classes.pattern import Pattern
from streamer.core.kinds.classes.posterior import PEERS, PEERS_PART, ClassTables
from streamer.core.kinds.classes.shares import Opinions
from streamer.core.kinds.codebook import Answer
from streamer.core.kinds.correlation import discount
from streamer.core.kinds.fitting import Window
from streamer.core.kinds.optional import Bias, CellVotes, FindsBias, Graded, Tabled
from streamer.core.kinds.skill import Skill, slots_of

MAX_MATRIX_CLASSES = 20

_PROVEN_SIGMAS = 2.0
_NONE_HELD_OUT = np.zeros((0, 0))


class ConfusionTables(NamedTuple):
    """One view's model. Every class is a candidate, at the place of its code."""

    shared: ClassTables
    counts: Floats  # (skill, truth, label) soft counts
    logs: Floats  # (skill, label, truth) log chance of the label
    slips: Bools  # (skill, label, truth) the worker is proven to give this label for that truth
    permutation: Ints  # (skill, truth) as in a Skill
    typical: Floats  # (label, truth)
    opinions: Opinions
    held_out: Floats  # (truth, vote) in a refit, in place of `logs`


@compiled_in_place
def list_candidates(tables: ConfusionTables, ballots: Records, count: int, gold: float) -> int:
    """See `posterior`."""
    return len(tables.typical)


@compiled_in_place
def set_log_likelihoods(tables: ConfusionTables, ballot: Any, size: int) -> None:
    """See `posterior`."""
    rows = tables.shared.candidates
    for truth in range(size):
        if ballot.row < tables.held_out.shape[1]:
            rows[truth].log_likelihood = tables.held_out[truth, ballot.row]
        else:
            rows[truth].log_likelihood = tables.logs[ballot.slot, ballot.code, truth]


@compiled_in_place
def may_mean(tables: ConfusionTables, ballot: Any, truth: int) -> bool:
    """See `posterior`."""
    return bool(tables.slips[ballot.slot, ballot.code, truth])


@compiled_in_place
def chance_if_typical(tables: ConfusionTables, ballot: Any, size: int, own: int) -> float:
    """See `posterior`."""
    rows, chance = tables.shared.candidates, 0.0
    for truth in range(size):
        taken_for = tables.permutation[ballot.slot, truth]
        chance += rows[truth].chance[PEERS] * tables.typical[ballot.code, taken_for]
    return chance


@compiled_in_place
def learn(tables: ConfusionTables, ballot: Any, size: int, own: int, by: int) -> None:
    """See `posterior`."""
    for truth in range(size):
        tables.counts[ballot.slot, truth, ballot.code] += tables.shared.candidates[truth].chance[by]


@compiled_in_place
def weigh(
    tables: ConfusionTables,
    ballots: Records,
    count: int,
    groups: int,
    voices: int,
    gold: float,
    decide: bool,
) -> live.Found:
    """Do `posterior.weigh`, with a grade's score. On a subjective view, give what most say."""
    found = posterior.weigh(tables, ballots, count, groups, voices, gold, decide)
    opinions = tables.opinions
    if not (opinions.is_ordered or opinions.is_subjective):
        return found
    opinions.votes[:], people = 0.0, posterior.has_people(ballots, count)
    for place in range(count):
        if ballots[place].counted and not (people and ballots[place].group == MODELS):
            opinions.votes[ballots[place].code] += ballots[place].share
    shares.find_shares(opinions, opinions.votes, opinions.shares)
    score, margin = shares.mean_grade(opinions) if opinions.is_ordered else (nan, 0.0)
    if not (opinions.is_subjective and voices):
        return found[0], found[1], margin, found[3], found[4], score
    best, second = shares.most_said(opinions)
    if second < 0:
        return float(best), opinions.shares[best], margin, nan, 0.0, score
    return float(best), opinions.shares[best], margin, float(second), opinions.shares[second], score


live.register(
    ConfusionTables,
    *(posterior.habit, weigh),
    *(list_candidates, set_log_likelihoods, may_mean, chance_if_typical, learn),
)


class ConfusionModel(ClassModel, Tabled, FindsBias):
    """See `Model` for what each method promises."""

    def __init__(
        self, book: ClassBook, crowd: CrowdParameters, tolerance: float | None, state: Any
    ) -> None:
        order = [*book.order(), *range(len(book.names), 2)]
        self._pattern = pattern = Pattern(order, isinstance(self, Graded))
        size, matrix = len(order), np.zeros_like(pattern.start)
        blanks = {"counts": matrix, "logs": matrix, "slips": matrix > 0}
        blanks |= {
            "frozen": matrix
        }  # the part of the counts from votes that refits no longer cover
        super().__init__(book, crowd, blanks | {"permutation": np.arange(size)}, state)
        if len(self._of_crowd.get("prior", ())) != size:
            matrices = dict.fromkeys(("base", "typical", "pooled"), pattern.start)
            self._of_crowd = matrices | {"prior": np.full(size, 1 / size)}
        self._show_crowd()

    def _show_crowd(self) -> None:
        """Derive what compiled code reads from the crowd's prior and matrices."""
        prior, typical, pooled = (self._of_crowd[name] for name in ("prior", "typical", "pooled"))
        size, known = self._pattern.size, len(self.book.names)
        self._set_accuracy(float(prior @ typical.diagonal()), size)
        self._commonness, self._by_label = prior @ typical, np.ascontiguousarray(typical.T)
        self._opinions = Opinions.of(prior, pooled, self.book.numbers, self._pattern.ordinal)
        rows = self._shared(self._commonness).candidates[:size]
        rows["code"], rows["rank"] = range(size), self._pattern.rank
        rows["is_named"], rows["log_prior"] = rows["code"] < known, np.log(prior)

    @property
    def live(self) -> ConfusionTables:
        arrays = self.workers.arrays
        return ConfusionTables(
            self._shared(self._commonness),
            *(arrays["counts"], arrays["logs"], arrays["slips"], arrays["permutation"]),
            self._by_label,
            self._opinions._replace(is_subjective=True)
            if self.crowd.subjective
            else self._opinions,
            _NONE_HELD_OUT,
        )

    def review(self, skills: Sequence[Skill]) -> None:
        slots, arrays, size = slots_of(skills), self.workers.arrays, self._pattern.size
        counts = arrays["counts"][slots]
        right = np.diagonal(counts, axis1=1, axis2=2)[..., None]
        # Only a proven bias lets a vote stand for a class that it does not name.
        slips = counts - right >= _PROVEN_SIGMAS * np.sqrt(counts + right + 1)
        arrays["logs"][slots] = np.log(self._matrices(skills)).transpose(0, 2, 1)
        arrays["slips"][slots], arrays["permutation"][slots] = slips.transpose(0, 2, 1), range(size)
        for skill in skills:
            if skill.permutation:
                skill.permutation += range(len(skill.permutation), size)
                arrays["permutation"][skill.slot] = skill.permutation

    def _matrices(self, skills: Sequence[Skill]) -> Floats:
        hints = np.array([(skill.skill_hint, skill.bias_hint) for skill in skills])
        counts = self.workers.arrays["counts"][slots_of(skills)]
        return self._pattern.matrices(counts, self._of_crowd["base"], hints)

    def _fit_workers(self, window: Window) -> WorkerFit:
        slots, arrays, pattern = slots_of(window.skills), self.workers.arrays, self._pattern
        fit = fit_confusion(window, pattern, arrays["frozen"][slots], self._matrices(window.skills))
        arrays["counts"][slots] = fit.counts
        arrays["frozen"][slots] += fit.leaving
        counts = fit.counts[~window.left_out]
        self._of_crowd = {"prior": fit.prior, "base": fit.base, "typical": pattern.typical(counts)}
        self._of_crowd["pooled"] = pattern.pooled(counts, fit.base)
        self._show_crowd()
        self.review(window.skills)
        return WorkerFit(fit.held_out, fit.residuals, fit.is_anchored)

    def alternatives_for(self, skill: Skill, cases: Cases, since: int) -> Alternatives:
        """Predict the labels from a typical worker, and from each way of misreading the classes."""
        pattern, prior, typical = self._pattern, self._of_crowd["prior"], self._of_crowd["typical"]
        codes, in_force = cases.own["code"].astype(np.intp), skill.permutation
        in_force = in_force or [*range(pattern.size)]
        truth = with_own_mix(self._likelihoods(cases), prior, since)
        given = np.eye(pattern.size)[codes]

        def under(permutation: list[int]) -> Floats:
            chances: Floats = ((truth @ typical[permutation]) * given).sum(axis=1)
            return chances

        by_name = {OWN: Alternative(under(in_force))}
        counts = truth[since:].T @ given[since:]
        for name, other in class_bias.permutations(counts, pattern).items():
            if other != in_force:
                blind, rarity = (prior @ typical[other])[codes], class_bias.rarity(other, pattern)
                by_name[name] = Alternative(under(other), other, rarity, blind)
        best, flat = truth.argmax(axis=1), np.full(len(codes), 1 / pattern.size)
        ranks, chances = pattern.rank[codes], truth @ typical[in_force][:, np.argsort(pattern.rank)]
        grades = ranks.astype(np.float64) if pattern.ordinal and pattern.size > 2 else None
        mix = Mix(chances, ranks, grades)
        return Alternatives(by_name, flat, best.astype(np.float64), best == codes, mix)

    def _likelihoods(self, cases: Cases) -> Floats:
        """Return (case, truth) likelihoods from gold or the peers, up to a factor."""
        ballots, starts = cases.ballots, cases.ends[:-1]
        share = ballots["share"].copy()
        share[starts] = 0
        logs = share[:, None] * self.workers.arrays["logs"][ballots["slot"], ballots["code"]]
        power = discount(PEERS_PART * self.crowd.correlation, np.add.reduceat(share, starts))
        logs = np.add.reduceat(logs, starts) * power[:, None]
        by_peers, gold = np.exp(logs - logs.max(axis=1, keepdims=True)), cases.gold[:, None]
        found: Floats = np.where(np.isnan(gold), by_peers, np.arange(self._pattern.size) == gold)
        return found

    def relative(self, skill: Skill) -> tuple[float, float]:
        counts = self.workers.arrays["counts"][skill.slot]
        return class_bias.relative(counts, self._of_crowd["base"], self._pattern)

    def weight(self, skill: Skill, code: int) -> float:
        own = _lift(self.workers.arrays["logs"][skill.slot, code])
        return own / max(_lift(np.log(self._by_label[code])), 1e-3)

    def bias_of(self, skill: Skill) -> Bias | None:
        known, names = skill.bias is not None, self.book.names
        counts = self.workers.arrays["counts"][skill.slot]
        if len(names) < 2 or not (
            known or class_bias.may_be_biased(counts.ravel().tolist(), self._pattern)
        ):
            return None
        return class_bias.bias_in(counts, self._of_crowd["typical"], self._pattern, names, known)

    def describe(self, eras: Sequence[Skill], recent: Sequence[Outcome]) -> dict[str, Any]:
        counts = self.workers.arrays["counts"]
        total = counts[eras[0].slot] if len(eras) == 1 else counts[slots_of(eras)].sum(axis=0)
        fields = class_bias.describe(total.ravel().tolist(), self._pattern, self.book)
        return fields | super().describe(eras, recent)

    def soft_labels(self, votes: CellVotes) -> tuple[Floats, Floats]:
        known, logs, cell = len(self.book.names), self.workers.arrays["logs"], votes.cell
        evidence = np.log(self._of_crowd["prior"])[:known, None] + np.array(
            [sums(cell, votes.weight * logs[votes.slot, votes.code, t]) for t in range(known)]
        )
        return evidence.T, shares.shares_of(self._opinions, votes)[:, :known]

    def confusion(self) -> dict[str, dict[str, float]]:
        names, order = self.book.names, self.book.order()
        chances = self._of_crowd["typical"].round(3).tolist()
        return {names[t]: {names[label]: chances[t][label] for label in order} for t in order}


class OrdinalModel(ConfusionModel, Graded):
    """The same for classes that are grades."""

    def answer_of(self, value: float) -> Answer:
        return Answer(int(value), self.book.numbers[int(value)])

    def interval(self, value: float, margin: float) -> tuple[float, float]:
        low, high = min(self.book.numbers), max(self.book.numbers)
        return round(max(value - margin, low), 3), round(min(value + margin, high), 3)

    def _agreement(self, window: Window) -> Agreement | None:
        is_peer = window.is_peer
        return ordered_agreement(window.cell[is_peer], self._pattern.rank[window.code[is_peer]])

    def _in_order(self, outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
        rank = self._pattern.rank.tolist()
        return [(rank[int(label)], rank[int(other)]) for label, other in outcomes]


def _lift(logs: Floats) -> float:
    """Return how far a label favours one truth over the rest, in log odds."""
    return float((logs.max() - logs.mean()) * len(logs) / (len(logs) - 1))
