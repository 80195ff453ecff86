"""All that follows from a layout and the workers' rates, worked out when it is first asked for."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from streamer.arrays import Bools, Floats, sums
from streamer.core.kinds.objects import outlines, presence
from streamer.core.kinds.objects.codebook import ObjectBook
from streamer.core.kinds.objects.consensus import Calibration, Chosen, choose, unseen_objects
from streamer.core.kinds.objects.layout import Layout, Marks
from streamer.core.kinds.objects.matching import match
from streamer.core.kinds.objects.memory import Memory, Tally
from streamer.core.kinds.objects.presence import Slots
from streamer.core.kinds.objects.rates import BY_CLASS, FOOLED, FOUND, Counts, Rates
from streamer.core.kinds.objects.scores import Judging, Scores


def counts_of(tallies: Sequence[Tally], crowd: Tally, slots: Slots) -> Counts:
    """Return the counts that a layout needs, from its skills' tallies and the crowd's."""
    skills, classes = slots.skill.tolist(), slots.of_class.tolist()
    own = [
        tallies[skill].of_classes((each,))[0] for skill, each in zip(skills, classes, strict=True)
    ]
    return Counts(
        np.array([tally.total for tally in tallies]),
        np.array(own).reshape(-1, BY_CLASS),
        np.array(crowd.total),
        np.array(crowd.of_classes(classes)).reshape(-1, BY_CLASS),
    )


class Reading:
    """Some cells' votes, weighed."""

    def __init__(
        self, book: ObjectBook, memory: Memory, layout: Layout, slots: Slots, rates: Rates
    ) -> None:
        self._book, self._memory = book, memory
        self.layout, self.slots, self.rates = layout, slots, rates
        self.presence = presence.weigh(layout, slots, rates)

    @cached_property
    def outlines(self) -> outlines.Outlines:
        """Return each cluster's outline and class."""
        return outlines.merge(self.layout, self.rates, self._book.scale)

    @cached_property
    def chosen(self) -> Chosen:
        """Return each cell's consensus."""
        layout, memory = self.layout, self._memory
        missed = layout.weight * np.log1p(-self.rates.worker_recall)[np.maximum(layout.skill, 0)]
        blind = np.exp(sums(layout.cell, missed))
        seen = sums(layout.home, self.presence.chance, layout.cells)
        unseen = unseen_objects(blind, seen, memory.density)
        scale = self._book.scale
        least = 0.0 if scale == "tags" else presence.borderline(layout, self.rates)
        return choose(
            layout, self.presence, self.outlines, scale, least, unseen, memory.calibration
        )

    def recalibrate(self, calibration: Calibration) -> None:
        """Choose by another calibration, which the crowd's memory keeps."""
        self._memory.calibration = calibration
        del self.chosen

    @cached_property
    def judging(self) -> Judging:
        """Return what the others say of each vote's looks."""
        return Judging(self.layout, self.slots, self.rates, self.presence)

    @cached_property
    def scores(self) -> Scores:
        """Return how good each vote is."""
        return self.judging.scores(self.outlines)

    def typical(self, more_extra: float = 1.0, recall: Floats | None = None) -> Floats:
        """Return each vote's chance from a typical worker, or from one with these other rates."""
        layout, memory, judging = self.layout, self._memory, self.judging
        luck = np.full(layout.clusters, memory.luck)
        if self._book.scale == "tags":
            marked = self.rates.counts.classes[:, (FOUND, FOOLED)].sum(axis=1)
            total = memory.counts.total[FOUND] + memory.counts.total[FOOLED]
            share = (marked + 1) / (total + max(len(self._book.names) - 1, 1))
            luck = share[self.slots.of_look[layout.looks[2][layout.founder]]]
        unseen = unseen_objects(judging.blind, judging.expected, memory.density)
        extra = more_extra * memory.extra * (1 + judging.expected) + unseen
        return judging.typical(luck, extra, recall)

    def counted(self, votes: Bools) -> tuple[Floats, Floats]:
        """Return what these votes add to the counts: by skill, and by slot."""
        layout, scale = self.layout, self._book.scale
        by_slot = presence.count(layout, self.slots, self.presence, votes)
        truth = outlines.with_gold(layout, self.outlines)
        real = presence.truth_of(layout, self.presence)
        by_skill = outlines.count(layout, truth, real, self.rates, scale, votes)
        np.add.at(by_skill[:, :BY_CLASS], self.slots.skill, by_slot)
        return by_skill, by_slot

    def shapes(self, clusters: Bools) -> list[Any]:
        """Return these clusters' objects. One that is just as a worker drew it is not rounded."""
        layout, found = self.layout, self.outlines
        chosen, founder = np.flatnonzero(clusters), layout.founder[clusters]
        as_drawn = (found.edges[chosen] == layout.edges[founder]).all(axis=1)
        as_drawn &= found.classes[chosen] == layout.classes[founder]
        vote = layout.vote[founder]
        place = founder - (layout.size.cumsum() - layout.size)[vote]
        columns = (as_drawn, vote, place, found.edges[chosen], found.classes[chosen])
        return [
            layout.labels[by].shapes[at] if same else self._book.shape_of(edges, of_class)
            for same, by, at, edges, of_class in zip(*(c.tolist() for c in columns), strict=True)
        ]

    @cached_property
    def answers(self) -> list[list[Any]]:
        """Return the objects of each cell's consensus."""
        kept = self.chosen.kept
        shapes = self.shapes(kept)
        ends = np.bincount(self.layout.home[kept], None, self.layout.cells).cumsum().tolist()
        return [shapes[a:b] for a, b in zip([0, *ends], ends, strict=False)]

    def value(self, cell: int) -> int:
        """Return the code of a cell's consensus."""
        return self._book.code_of(self.answers[cell])

    def values(self) -> list[int]:
        """Return the code of each cell's consensus."""
        return [self.value(cell) for cell in range(self.layout.cells)]

    def chances_of(self, cell: int, posted: Marks) -> Floats:
        """Return the chance of each object in an earlier consensus, whose outlines may be off."""
        own = slice(*np.searchsorted(self.layout.home, (cell, cell + 1)))
        found, count = self.outlines, own.stop - own.start
        cluster = match(
            np.concatenate([found.edges[own], posted.edges]),
            np.concatenate([found.classes[own], posted.classes]),
            np.array([count, count + len(posted.shapes)]),
            np.zeros(2, np.intp),
            np.zeros(2, np.bool_),
            posted.least_overlap,
        )
        chances: Floats = np.append(self.chosen.chance[own], 0.0)[cluster[count:].clip(max=count)]
        return chances
