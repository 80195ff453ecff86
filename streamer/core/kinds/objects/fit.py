"""Fit the model of objects to a window of votes, by expectation-maximisation from the votes."""

import numpy as np

from streamer.arrays import Bools, Floats, Ints, sums
from streamer.core.api.shapes import Box
from streamer.core.kinds.agreement import Agreement
from streamer.core.kinds.base import Crowd, Fit, Window
from streamer.core.kinds.objects import presence
from streamer.core.kinds.objects.codebook import ObjectBook
from streamer.core.kinds.objects.consensus import HEAT, Calibration, answers_curve, objects_curve
from streamer.core.kinds.objects.layout import GOLD, Layout, compare
from streamer.core.kinds.objects.memory import Memory, Tally
from streamer.core.kinds.objects.presence import Slots
from streamer.core.kinds.objects.rates import BY_CLASS, Counts, Rates
from streamer.core.kinds.objects.reading import Reading, counts_of

PANEL = 40  # votes that are weighed together; a more crowded cell is dealt into several panels
_PRESENCE_ROUNDS, _OUTLINE_ROUNDS = 8, 4
_UNSEEN_MOVE = 0.02  # of a box's size
_LEAST_CHANCE = 0.05
_COMPARED = 4_000  # couples of votes, for the agreement


def fit_objects(book: ObjectBook, last: Memory, crowd: Crowd, window: Window) -> tuple[Memory, Fit]:
    """Return the crowd's new memory and the fit. Set `crowd`, and the skills' counts."""
    layout, place, first_panel = _lay_out(book, window)
    slots, memory = presence.slots_of(layout), Memory()
    judged = presence.judged(layout)
    trusted = ~window.left_out * 1.0
    frozen = [skill.learned.frozen for skill in window.skills]
    before = counts_of(frozen, Tally(), slots)
    old_crowd = _pooled([each for each, kept in zip(frozen, trusted, strict=True) if kept])
    old_classes = counts_of(frozen, old_crowd, slots).classes
    hints = np.array([skill.skill_hint for skill in window.skills])

    def rates_of(by_skill: Floats, by_slot: Floats) -> Rates:
        by_class = np.zeros((len(book.names), BY_CLASS))
        np.add.at(by_class, slots.of_class, by_slot * trusted[slots.skill, None])
        workers = before.workers + by_skill
        pooled = (workers * trusted[:, None]).sum(axis=0)
        counts = Counts(
            workers, before.slots + by_slot, pooled, old_classes + by_class[slots.of_class]
        )
        return Rates(counts, slots.skill, hints)

    guess = presence.first_guess(layout)
    for _ in range(_PRESENCE_ROUNDS):
        by_slot, by_skill = presence.count(layout, slots, guess, judged), before.workers * 0
        np.add.at(by_skill[:, :BY_CLASS], slots.skill, by_slot)
        rates = rates_of(by_skill, by_slot)
        guess = presence.weigh(layout, slots, rates)
    for _ in range(_OUTLINE_ROUNDS):
        by_skill, by_slot = Reading(book, memory, layout, slots, rates).counted(judged)
        rates = rates_of(by_skill, by_slot)

    reading = Reading(book, memory, layout, slots, rates)
    leaving = np.zeros(len(layout.cell), dtype=np.bool_)
    leaving[place[: window.leaving]] = True
    counts, left = _added(frozen, slots, by_skill, by_slot), frozen
    if window.leaving:
        left = _added(frozen, slots, *reading.counted(judged & leaving))
    for skill, now, kept in zip(window.skills, counts, left, strict=True):
        skill.learned.counts, skill.learned.frozen = now, kept
    memory.counts = _pooled([each for each, kept in zip(counts, trusted, strict=True) if kept])
    heard = (layout.weight > 0) & ~window.left_out[layout.skill]
    crowd.design_effect = HEAT[book.scale]
    agreement = _learn_crowd(reading, heard, judged & heard, memory, crowd)
    if layout.has_gold.any():
        objects = objects_curve(layout, reading.chosen, reading.outlines)
        reading.recalibrate(Calibration(objects))
        answers = answers_curve(layout, reading.chosen, reading.outlines)
        reading.recalibrate(Calibration(objects, answers))

    silent = layout.voters[first_panel] == 0
    any_code = np.zeros(window.cells)
    any_code[window.cell[::-1]] = window.code[::-1]
    own = place[: window.own]
    values = (
        _steady_boxes(book, reading, last, memory) if book.scale == "boxes" else reading.values()
    )
    return memory, Fit(
        value=np.where(silent, any_code, np.array(values)[first_panel]),
        confidence=reading.chosen.confidence[first_panel] * ~silent,
        margin=np.zeros(window.cells),
        right=reading.scores.right[own],
        certainty=reading.scores.certainty[own],
        typical=reading.typical()[own],
        agreement=agreement,
    )


def _steady_boxes(book: ObjectBook, reading: Reading, last: Memory, memory: Memory) -> list[int]:
    """Return each cell's consensus: the last refit's, if no box has moved visibly since.

    Every refit shifts every mean a little, and each new set of boxes is stored and published.
    """
    layout, values = reading.layout, []
    votes = np.bincount(layout.cell)
    longest = np.lexsort((layout.size, layout.cell))[votes.cumsum() - 1]
    for vote, boxes in zip(longest.tolist(), reading.answers, strict=True):
        key = layout.labels[vote].code
        value = last.merged.get(key)
        if value is None or not _are_alike(book.marks(value).shapes, sorted(boxes)):
            value = book.code_of(boxes)
        memory.merged[key] = value
        values.append(value)
    return values


def _are_alike(old: list[Box], new: list[Box]) -> bool:
    return len(old) == len(new) and all(
        a.label == b.label
        and abs(a.x - b.x) + abs(a.width - b.width) <= _UNSEEN_MOVE * a.width
        and abs(a.y - b.y) + abs(a.height - b.height) <= _UNSEEN_MOVE * a.height
        for a, b in zip(old, new, strict=True)
    )


def _lay_out(book: ObjectBook, window: Window) -> tuple[Layout, Ints, Ints]:
    """Return the layout, each vote's place in it, and each cell's first panel."""
    votes = len(window.cell)
    age = (np.arange(votes) - window.own) % votes
    order, size = np.lexsort((age, ~window.is_counted, window.cell)), np.bincount(window.cell)
    rank = np.empty(votes, dtype=np.intp)
    rank[order] = np.arange(votes) - (size.cumsum() - size)[window.cell[order]]
    panels = -(-size // PANEL)
    first_panel = panels.cumsum() - panels
    gold = np.repeat(window.gold, panels)
    golden = np.flatnonzero(~np.isnan(gold))
    panel = np.concatenate([first_panel[window.cell] + rank % panels[window.cell], golden])
    order = np.lexsort((np.concatenate([rank, np.full(len(golden), -1)]), panel))
    codes = np.concatenate([window.code, gold[golden].astype(np.intp)])[order]
    skill = np.concatenate([window.skill, np.full(len(golden), GOLD)])[order]
    weight = np.concatenate([window.share * window.is_counted, np.zeros(len(golden))])[order]
    source = np.concatenate([window.source, np.zeros_like(golden)])[order]
    layout = Layout([*map(book.marks, codes.tolist())], panel[order], skill, weight, source)
    return layout, np.argsort(order)[:votes], first_panel


def _added(tallies: list[Tally], slots: Slots, by_skill: Floats, by_slot: Floats) -> list[Tally]:
    ends = np.searchsorted(slots.skill, np.arange(len(tallies) + 1)).tolist()
    return [
        tally.plus(total, slots.of_class[start:end], by_slot[start:end])
        for tally, total, start, end in zip(tallies, by_skill, ends, ends[1:], strict=False)
    ]


def _pooled(tallies: list[Tally]) -> Tally:
    pooled = Tally()
    for tally in tallies:
        pooled.total = [a + b for a, b in zip(pooled.total, tally.total, strict=True)]
        for name, counts in tally.classes.items():
            (known,) = pooled.of_classes((name,))
            pooled.classes[name] = [a + b for a, b in zip(known, counts, strict=True)]
    return pooled


def _learn_crowd(
    reading: Reading, counted: Bools, votes: Bools, memory: Memory, crowd: Crowd
) -> Agreement | None:
    """Set what is known of the crowd, and return its agreement. `votes` are the judged ones."""
    layout, judging, scores = reading.layout, reading.judging, reading.scores
    memory.size = float((layout.size[counted].sum() + 2) / (counted.sum() + 1))
    seen = (reading.presence.chance / np.maximum(1 - reading.presence.unseen_real, 0.1)).sum()
    memory.density = float((seen + 2) / ((layout.voters > 0).sum() + 1))
    memory.extra = float(
        (judging.extra[votes].sum() + 2) / ((1 + judging.expected[votes]).sum() + 10)
    )
    sure = scores.certainty * votes
    crowd.accuracy = float(((sure * scores.leave_one_out).sum() + 1.5) / (sure.sum() + 2))
    # The slowest doubts to fade are those that votes remove by leaving an object out.
    crowd.gain = float(-np.log1p(-reading.rates.crowd_recall))

    # Each vote meets the next in its cell, and for chance, a vote that is half a window away.
    rows = np.flatnonzero(counted)
    together = np.flatnonzero(layout.cell[rows[1:]] == layout.cell[rows[:-1]])
    together = together[:: len(together) // _COMPARED + 1]
    strangers = rows[(together + len(rows) // 2) % max(len(rows), 1)]
    cell = layout.cell[rows[together]]
    if not len(together) or (layout.cell[strangers] == cell).any():
        return None
    ones, peers, others = (
        [layout.labels[vote] for vote in each.tolist()]
        for each in (rows[together], rows[together + 1], strangers)
    )
    blind = compare(ones, others)
    memory.luck = (blind.matched + 1) / (blind.chances + 50)
    crowd.chance = min(max(float(blind.f1.mean()), _LEAST_CHANCE), crowd.accuracy)
    return _alpha(cell, 1 - compare(ones, peers).f1, 1 - blind.f1)


def _alpha(cell: Ints, observed: Floats, by_chance: Floats) -> Agreement | None:
    """Return Krippendorff's alpha, where the distance of two labels is 1 less their F1."""
    if not by_chance.sum():
        return None
    ratio, items = observed.sum() / by_chance.sum(), len(np.unique(cell))
    influence = sums(cell, observed - ratio * by_chance)
    # One more item, unlike all so far, keeps the interval open when few have been seen.
    margin = 1.96 * np.sqrt((influence**2).sum() + 1) / by_chance.sum()
    return Agreement(float(1 - ratio), float(1 - ratio - margin), float(1 - ratio + margin), items)
