"""The only writer of views, skills and the judgements of votes."""

from contextlib import suppress
from itertools import islice
from math import fsum, log, nan

import msgspec
import numpy as np

from streamer.arrays import Floats, Ints
from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.limits import MAX_VIEWS
from streamer.core.fit.agenda import Agenda
from streamer.core.fit.sources import Sources
from streamer.core.fit.tables import (
    CROWDED,
    BeliefArrays,
    Judgements,
    SkillScores,
    Totals,
    Truths,
    due_among,
    gather_ballots,
    latest_followed,
    set_judgement,
)
from streamer.core.fit.view import View
from streamer.core.kinds.ballots import MAX_GROUPS, Ballots
from streamer.core.kinds.base import CrowdParameters, Outcome
from streamer.core.kinds.codebook import Answer, Codebook
from streamer.core.kinds.optional import Bias, FindsBias
from streamer.core.kinds.registry import codebook_for
from streamer.core.kinds.skill import Ballot, Skill
from streamer.core.ledger.entries import Pair, RawLabel
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import floats, ints, whole

MAX_PEERS = 2 * CROWDED  # the newest votes of a cell that judge one of them

_THIN = 64  # labels in a view, under which the worker's other views are consulted
_HINT_VIEWS, _HINT_SHARE = 4, 0.5
_PRIOR_LABELS = 10  # a prior that rests on this many is half believed
_RECENT = 30  # judged labels behind the diagnostics


class Beliefs:
    """Derived from the ledger, which it reads and never writes."""

    def __init__(self, ledger: Ledger, agenda: Agenda) -> None:
        self._ledger, self._agenda = ledger, agenda
        self.views: list[View] = []
        self.skills: list[Skill] = []
        self.eras: list[list[Skill]] = []  # by worker: every skill, past and present
        self._present: dict[int, Ints] = {}  # by worker, the indexes of `present_skills`
        self.sources = Sources()
        self.judgements, self.scores = Judgements(), SkillScores()
        self.totals, self.truths = Totals(), Truths()
        self.ballots, self._groups = Ballots(), np.zeros((MAX_GROUPS, 2), np.intp)
        self.refits = 0

    def arrays(self) -> BeliefArrays:
        """Return the tables for compiled code. They are good until one grows."""
        tables = self.judgements, self.scores, self.totals, self.truths
        shared = self.sources.by_worker, self.sources.strengths, self.ballots
        return BeliefArrays._make([*(table.rows for table in (*tables, *shared)), self._groups])

    def view_named(self, name: str) -> View | None:
        """Return a view, if it has had an answer."""
        index = self._ledger.view_named.get(name)
        return None if index is None else self.views[index]

    def view_of(self, cell: int) -> View:
        """Return the view that a cell is in."""
        return self.views[self._ledger.cells.view[cell]]

    def present_skills(self, worker: int) -> list[Skill]:
        """Return the present era of each view in which a worker has one."""
        return [self.skills[index] for index in self._present_indexes(worker).tolist()]

    def due_skills(self, worker: int) -> list[Skill]:
        """Return those of a worker's present skills that are due a review or a look for bias."""
        due = due_among(self.scores.rows, self._present_indexes(worker))
        return [self.skills[index] for index in due.tolist()]

    def _present_indexes(self, worker: int) -> Ints:
        if worker not in self._present:
            present = filter(self._is_present, self.eras[worker])
            self._present[worker] = np.array([skill.index for skill in present], np.intp)
        return self._present[worker]

    def _is_present(self, skill: Skill) -> bool:
        return self.views[skill.view].members.skill[skill.worker] == skill.index

    def read(
        self, view_name: str, raw_label: RawLabel, book: Codebook | None = None
    ) -> Answer | None:
        """Return what a label means in a view, new or not, or raise BadEvent. Nothing changes."""
        if book is None and (view := self.view_named(view_name)):
            book = view.book
        elif book is None:
            if len(self.views) >= MAX_VIEWS:
                raise BadEvent(f"view {shown(view_name)} would pass the limit of {MAX_VIEWS} views")
            book = codebook_for(self._ledger.policy, view_name)
        return book.read(self.merged(raw_label))

    def merged(self, label: RawLabel) -> RawLabel:
        """Return a label under the name that the policy gives its class."""
        return label.merged(self._ledger.policy.merge.classes)

    def answer_of(self, row: int) -> Answer:
        """Return a vote as its model reads it."""
        return Answer(self.judgements.code[row], self.judgements.number[row])

    def value_of(self, row: int) -> float:
        """Return a vote as its model's value."""
        return self.view_of(self._ledger.votes.cell[row]).value_of(self.answer_of(row))

    def values_of(self, view: View, rows: Ints) -> Floats:
        """Return some of a view's votes as its model's values."""
        if view.model.by_number:
            return floats(self.judgements.number, rows)
        return ints(self.judgements.code, rows).astype(np.float64)

    def label_of(self, row: int) -> str:
        """Return a vote's label, spelled as the consensus would be."""
        return self.view_of(self._ledger.votes.cell[row]).book.spell(self.answer_of(row))

    def ballots_in(self, cell: int, at_most: int = 2**31) -> dict[int, Ballot]:
        """Return a cell's latest votes by row, newest first."""
        count = gather_ballots(self._ledger.arrays(), self.arrays(), cell, at_most, 0)[0]
        table, skills = self.ballots, self.skills
        return {
            table.row[at]: Ballot(
                table.code[at],
                table.number[at],
                skills[table.skill[at]],
                table.share[at],
                table.source[at],
                table.counted[at],
            )
            for at in range(count)
        }

    def recent(self, skill: Skill) -> list[Outcome]:
        """Return a skill's latest judged labels, each with what the others said."""
        reach, table = 4 * _RECENT * len(self.eras[skill.worker]), self.judgements
        rows = latest_followed(
            self._ledger.arrays(), table.rows, skill.worker, skill.index, _RECENT, reach
        )
        values = self.values_of(self.views[skill.view], rows)
        return list(zip(values.tolist(), whole(table.consensus)[rows].tolist(), strict=True))

    def add_view(self, name: str) -> View:
        """Add the view that the ledger has just added."""
        view = View(len(self.views), name, codebook_for(self._ledger.policy, name))
        view.build_model(self._ledger.policy)
        view.members.reserve(len(self._ledger.workers))
        self.views.append(view)
        return view

    def add_skill(self, worker: int, view: View, review: bool = True) -> Skill:
        """Start a worker's first era in a view, or a later one."""
        skill = Skill(len(self.skills), worker, view.index, len(view.skills))
        for skills in (self.skills, view.skills, self.eras[worker]):
            skills.append(skill)
        self.scores.reserve(len(self.skills))
        self.scores.slot[skill.index], view.members.skill[worker] = skill.slot, skill.index
        self._present.pop(worker, None)
        view.model.workers.forget(skill.slot)
        self.review(view, [skill] * review)
        return skill

    def review(self, view: View, skills: list[Skill]) -> None:
        """Rebuild how some skills' labels are weighed. One with few borrows from elsewhere."""
        scores = self.scores
        for skill in skills:
            followed, skill.labels = scores.followed[skill.index], scores.labels[skill.index]
            scores.review_at[skill.index] = followed + max(4, followed // 2)
            if skill.labels < _THIN:
                self._hint(view, skill)
        if skills:
            view.model.review(skills)
        for skill in skills if len(self.views) > 1 else ():
            skill.relative = view.model.relative(skill) if skill.labels else None

    def _hint(self, view: View, skill: Skill) -> None:
        if prior := self._ledger.workers[skill.worker].prior:
            own, usual = min(max(prior.accuracy, 0.02), 0.98), view.findings.crowd.accuracy
            edge = log(own * (1.001 - usual) / ((1 - own) * (usual + 0.001)))
            skill.skill_hint = edge * prior.labels / (prior.labels + _PRIOR_LABELS)
        elif len(self.eras[skill.worker]) > 1:
            others = (
                each.relative
                for each in reversed(self.eras[skill.worker])
                if each.relative and each.view != view.index and self._is_present(each)
            )
            if known := list(islice(others, _HINT_VIEWS)):
                skills, biases = zip(*known, strict=True)
                skill.skill_hint = _HINT_SHARE * fsum(skills) / len(known)
                skill.bias_hint = _HINT_SHARE * fsum(biases) / len(known)

    def look_for_bias(self, skill: Skill) -> Bias | None:
        """Find a skill's bias, if it has one, and set when to look again."""
        view, followed = self.views[skill.view], self.scores.followed[skill.index]
        self.scores.bias_at[skill.index] = followed + min(max(followed // 2, 6), 200)
        skill.labels = self.scores.labels[skill.index]
        judged = not (self._ledger.voters.banned[skill.worker] or view.findings.at_chance)
        bias = view.model.bias_of(skill) if judged and isinstance(view.model, FindsBias) else None
        skill.bias = bias.sentence if bias else None
        return bias

    def succeed(self, old: Skill) -> Skill:
        """Start a worker's next era in a view."""
        view = self.views[old.view]
        new = self.add_skill(old.worker, view)
        view.model.workers.hand_on(old.slot, new.slot)
        new.bias, old.bias, self.scores.bias_at[new.index] = old.bias, None, 0
        self.adopt(new, list(old.permutation))
        return new

    def rebuild_model(self, view: View, afresh: bool = False) -> None:
        """Bring a view's model into line with its codebook and the policy."""
        if afresh:
            view.findings.crowd, view.findings.stale = CrowdParameters(), True
            view.findings.set_aside, view.row.shift, view.row.slope = [], 0.0, 1.0
            view.build_model(self._ledger.policy)
            for skill in view.skills:
                self.forget(skill)
            rows = self._ledger.rows_of_view(view.index)
            whole(self.judgements.learned)[rows] = whole(self.judgements.followed)[rows] = False
        else:
            state = msgspec.to_builtins(view.model.state(), builtin_types=[bytes])
            view.build_model(self._ledger.policy, state)
        self.review(view, view.skills)

    def recode(self, view: View, book: Codebook, answers: dict[int, Answer]) -> None:
        """Give a view another codebook, in which its raw labels have these answers."""
        rows, blank = self._ledger.rows_of_view(view.index), Answer(0, 0.0)
        view.book, view.known = book, {}
        found = [answers.get(said, blank) for said in whole(self._ledger.votes.said)[rows].tolist()]
        whole(self.judgements.code)[rows] = [answer.code for answer in found]
        whole(self.judgements.number)[rows] = [answer.number for answer in found]

    def forget(self, skill: Skill) -> None:
        """Drop what a model has learned of a skill."""
        skill.permutation, skill.relative, self.scores.bias_at[skill.index] = [], None, 0
        self.views[skill.view].model.workers.forget(skill.slot)

    def adopt(self, skill: Skill, permutation: list[int]) -> None:
        """Take a worker to read each class as the one at its place in `permutation`."""
        skill.permutation = [] if permutation == [*range(len(permutation))] else permutation
        self.views[skill.view].model.review([skill])

    def unjudge(self, row: int) -> None:
        """Take back the judgement of a vote, so that it is judged again but never learned twice."""
        worker = self._ledger.votes.worker[row]
        set_judgement(self.arrays(), row, worker, 0.0, 0.0)
        self.judgements.scored[row] = self.judgements.on_gold[row] = False
        self._agenda.look_at(worker)

    def judge(self, row: int, is_right: bool) -> None:
        """Take a vote to be surely right or wrong, without teaching its model."""
        set_judgement(self.arrays(), row, self._ledger.votes.worker[row], float(is_right), 1.0)
        self.judgements.scored[row] = self.judgements.on_gold[row] = True

    def reread(self, row: int, answer: Answer) -> None:
        """Give a vote another answer."""
        self.judgements.code[row], self.judgements.number[row] = answer

    def count(self, row: int, change: int) -> None:
        """Follow a vote that has gone, or come back."""
        skill = self.skills[self.judgements.skill[row]]
        self.scores.labels[skill.index] += change
        self.views[skill.view].row.labels += change
        if not self.scores.labels[skill.index]:  # no refit will come to correct its counts
            self.forget(skill)
            self.review(self.views[skill.view], [skill])

    def move(self, row: int, skill: Skill) -> None:
        """Move a vote that has just been unjudged into a later era."""
        self.scores.labels[self.judgements.skill[row]] -= 1
        self.scores.labels[skill.index] += 1
        self.scores.followed[skill.index] += self.judgements.followed[row]
        self.judgements.skill[row], self.judgements.learned[row] = skill.index, False

    def set_truth(self, cell: int, pair: Pair | None = None) -> None:
        """Follow a cell's gold and ruling. Gold is in force unless it is suspect or overruled."""
        ledger, view = self._ledger, self.view_of(cell)
        gold, ruled = ledger.register.gold.get(cell), ledger.register.rulings.get(cell)
        known = self.known_value(cell, gold.label, pair) if gold else nan
        ruling = self.known_value(cell, ruled.ruling.label or "", pair) if ruled else nan
        if gold is None:  # a random check tests the item's workers as gold does
            in_force, known = bool(ruled and ruled.ruling.random and not ruled.outdated), ruling
        else:
            in_force = not gold.outdated and (known == ruling if ruled else not gold.suspect)
        self.truths.gold[cell], self.truths.ruling[cell] = known if in_force else nan, ruling
        self.truths.has_gold[cell] = gold is not None
        if in_force and known == known:
            view.gold[cell] = known
        else:
            view.gold.pop(cell, None)

    def follow_rejections(self, cell: int) -> None:
        """Note how long a cell stays open for the votes in it that are rejected."""
        ledger, rows = self._ledger, self._ledger.rows_in(cell)
        rejected = rows[whole(ledger.votes.rejected)[rows]].tolist()
        ends = (ledger.register.rejections[row][-1].after for row in rejected)
        self.truths.open_before[cell] = max(ends, default=0)

    def known_value(self, cell: int, text: str, pair: Pair | None = None) -> float:
        """Return the value of a gold answer or a ruling, or NaN if it has none."""
        view, pair = self.view_of(cell), pair or self._ledger.pair_of(cell)
        with suppress(BadEvent):  # it came before the votes, and names neither of their pair
            if (answer := self.read(view.name, RawLabel(text, pair))) is not None:
                view.book.add(self.merged(RawLabel(text, pair)), answer)
                return view.value_of(answer)
        return nan

    def erase(self, worker: int) -> None:
        """Forget a worker whose votes are gone."""
        rows = self._ledger.rows_by(worker)
        for name in ("code", "number", "consensus", "right"):
            self.judgements.rows[name][rows] = 0
        for skill in self.eras[worker]:
            self.forget(skill)
            skill.bias, skill.labels, skill.skill_hint, skill.bias_hint = None, 0, 0.0, 0.0
            self.scores.clear(skill.index)
            self.scores.slot[skill.index] = skill.slot
            self.views[skill.view].model.review([skill])
        self.totals.clear(worker)
        self.sources.erase(worker)
