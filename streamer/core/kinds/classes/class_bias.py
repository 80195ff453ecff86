"""Read a bias out of a worker's (truth, label) counts: a shift, a swap or a favoured class."""

from math import fsum, log, perm, sqrt
from typing import Any

import numpy as np

from streamer.arrays import Floats
from streamer.core.api.fields import shown
from streamer.core.kinds.classes.codebook import ClassBook
from streamer.core.kinds.classes.pattern import Pattern
from streamer.core.kinds.optional import Bias
from streamer.methods.diagnostics import bias_score, spammer_score

# A bias is reported once it is this large and this many standard errors from none. It is looked
# for again and again, so the bar is high. It stays until it falls under the second size.
_SIZE, _SIZE_TO_STAY, _Z = 0.25, 0.15, 3.5
_STEPS, _OF_SCALE = 1.4, 0.3  # times the size: a shift under 0.35 steps is too small to matter
_MIN_LABELS = 12
_UNSWAPPED = 0.7  # a worker who is right this often has swapped nothing
_MISREADING = log(20)


def permutations(counts: Floats, pattern: Pattern) -> dict[str, list[int]]:
    """Return the ways in which an attentive worker may be misreading the classes."""
    order, rank, top = np.argsort(pattern.rank), pattern.rank, pattern.size - 1
    found = {"plain": list(range(pattern.size))}
    if not pattern.ordinal:
        from scipy.optimize import linear_sum_assignment  # slow to load, and seldom needed

        return found | {"swapped": linear_sum_assignment(counts, maximize=True)[1].tolist()}
    for shift in range(-(top // 2), top // 2 + 1):
        if shift:
            found[f"shifted {shift}"] = order[np.clip(rank + shift, 0, top)].tolist()
    return found | {"reversed": order[top - rank].tolist()}


def rarity(permutation: list[int], pattern: Pattern) -> float:
    """Return the log odds against a misreading. The more there are to pick from, the longer."""
    moved = sum(taken != truth for truth, taken in enumerate(permutation))
    if not moved:
        return 0.0
    return _MISREADING + (0.0 if pattern.ordinal else log(perm(pattern.size, moved) / 2))


def may_be_biased(flat: list[float], pattern: Pattern) -> bool:
    """Say, at a twentieth of the cost of `bias_in`, whether the errors may show a new bias."""
    size, total = pattern.size, fsum(flat)
    errors = total - fsum(flat[:: size + 1])
    if errors < _Z:
        return False
    if pattern.ordinal or errors > (1 - _UNSWAPPED) * total:
        return True
    for k in range(size):
        into = fsum(flat[k::size]) - flat[k * size + k]
        elsewhere = total - fsum(flat[k * size :][:size])
        row = flat[k * size :][:size]
        if into >= _SIZE * (elsewhere + 1) or max(row) - row[k] >= _Z:
            return True
    return False


def bias_in(
    counts: Floats, typical: Floats, pattern: Pattern, names: list[str], known: bool
) -> Bias | None:
    """Return the worker's bias, if it is large and proven, or was `known` and is still large."""
    total = counts.sum()
    if total < _MIN_LABELS:
        return None
    size, z = (_SIZE_TO_STAY, 0.0) if known else (_SIZE, _Z)
    if counts.trace() < _UNSWAPPED * total and (swap := _swap(counts, pattern, names, size, z)):
        return swap
    if pattern.ordinal:
        return _shift(counts, pattern, size, z)
    return _favourite(counts, typical, names, size, z) or _mix_up(counts, typical, names, size, z)


def relative(counts: Floats, base: Floats, pattern: Pattern) -> tuple[float, float]:
    """Return log odds ratios against the crowd: of being right, and of erring upward."""
    crowd = counts.sum(axis=1)[:, None] * base

    def log_odds(one: Any, other: Any) -> float:
        own = (counts[one].sum() + 1) / (counts[other].sum() + 1)
        return log(own * (crowd[other].sum() + 1) / (crowd[one].sum() + 1))

    steps = pattern.steps
    return log_odds(steps == 0, steps != 0), pattern.ordinal * log_odds(steps > 0, steps < 0) / 2


def describe(flat: list[float], pattern: Pattern, book: ClassBook) -> dict[str, Any]:
    """Return the confusion counts by name, and the measures that come from them."""
    names, order, size = book.names, book.order(), pattern.size
    rows = {
        names[truth]: {
            names[label]: int(count * 100 + 0.5) / 100
            for label in order
            if (count := flat[truth * size + label]) >= 0.005
        }
        for truth in order
    }
    confusion = {truth: row for truth, row in rows.items() if row}
    fields = {"confusion": confusion, "spammer_score": spammer_score(confusion)}
    if not pattern.ordinal or not confusion:
        return fields
    return fields | _direction(np.reshape(flat, (size, size)), pattern)


def _direction(counts: Floats, pattern: Pattern) -> dict[str, Any]:
    total, steps = float(counts.sum()), pattern.steps
    high, low = 1 + float(counts[steps > 0].sum()), 1 + float(counts[steps < 0].sum())
    offset = float((counts * steps).sum()) / total
    margin = 1.96 * sqrt((float((counts * (steps - offset) ** 2).sum()) + 1) / total**2)
    return {
        "too_high": high,
        "too_low": low,
        "offset": offset,
        "offset_low": offset - margin,
        "offset_high": offset + margin,
        "bias_score": bias_score(high, low),
    }


def _gap(hits: Any, tries: Any, other_hits: Any, other_tries: Any) -> tuple[Any, Any]:
    """Return the difference of two rates, and its standard error."""
    one, other = (hits + 0.5) / (tries + 1), (other_hits + 0.5) / (other_tries + 1)
    variance = one * (1 - one) / (tries + 1) + other * (1 - other) / (other_tries + 1)
    return one - other, np.sqrt(variance + 1 / (tries + 1) ** 2 + 1 / (other_tries + 1) ** 2)


def _shift(counts: Floats, pattern: Pattern, size: float, z: float) -> Bias | None:
    # Each direction counts only where there was room to err that way.
    by_truth, steps = counts.sum(axis=1), pattern.steps
    below_top, above_bottom = pattern.rank < pattern.size - 1, pattern.rank > 0
    up, down = counts[steps > 0].sum(), counts[steps < 0].sum()
    gap, error = _gap(up, by_truth[below_top].sum(), down, by_truth[above_bottom].sum())
    if abs(gap) < max(size, z * error) or not _attends(counts, z):
        return None
    evidence = _direction(counts, pattern)
    if evidence["offset"] * np.sign(gap) < size * max(_STEPS, _OF_SCALE * (pattern.size - 1)):
        return None
    side = "high" if gap > 0 else "low"
    sentence = f"grades {abs(evidence['offset']):.1f} steps too {side}"
    return Bias(sentence, {"pattern": "shift", "direction": side, **evidence})


def _swap(counts: Floats, pattern: Pattern, names: list[str], size: float, z: float) -> Bias | None:
    taken = np.array(permutations(counts, pattern)["reversed" if pattern.ordinal else "swapped"])
    moved = np.flatnonzero(taken != np.arange(pattern.size))
    if not len(moved):
        return None
    tries, swapped = counts[moved].sum(), counts[moved, taken[moved]].sum()
    kept = counts[moved, moved].sum()
    # Chance alone fills one of many cells well, so the swap must hold most of the labels, and
    # answering one class whatever the item must not pass for it.
    if swapped < 0.5 * tries or swapped - kept < max(size * tries, z * sqrt(swapped + kept)):
        return None
    if not _attends(counts[moved], z):
        return None
    pairs = [f"{shown(names[taken[k]])} for {shown(names[k])}" for k in moved[:4]]
    swaps = {names[k]: names[taken[k]] for k in moved}
    sentence = f"answers {', '.join(pairs)} on {swapped / tries:.0%} of such items"
    return Bias(sentence, {"pattern": "inverted", "swaps": swaps, "share": float(swapped / tries)})


def _favourite(
    counts: Floats, typical: Floats, names: list[str], size: float, z: float
) -> Bias | None:
    # A sloppy worker errs more both into a class and out of it; a partial one only into it.
    by_truth, right = counts.sum(axis=1), counts.diagonal()
    into, elsewhere = counts.sum(axis=0) - right, by_truth.sum() - by_truth
    usual_into = (by_truth @ typical - by_truth * typical.diagonal()) / (elsewhere + 1e-9)
    gap, error = _gap(into, elsewhere, by_truth - right, by_truth)
    gap = np.minimum(gap - usual_into + 1 - typical.diagonal(), into / (elsewhere + 1) - usual_into)
    k = int((gap - z * error).argmax())
    if gap[k] < max(size, z * error[k]) or not _attends(counts, z):
        return None
    share, usual = float(into[k] / elsewhere[k]), float(usual_into[k])
    sentence = f"gives {shown(names[k])} to {share:.0%} of other items (the crowd: {usual:.0%})"
    return Bias(sentence, {"pattern": "favours", "class": names[k], "share": share, "crowd": usual})


def _mix_up(
    counts: Floats, typical: Floats, names: list[str], size: float, z: float
) -> Bias | None:
    # Among many classes, one that is mostly taken for another is few of the worker's items.
    tries, right = counts.sum(axis=1, keepdims=True), counts.diagonal()[:, None]
    excess = counts - right - z * np.sqrt(counts + right + 1)
    proven = (excess > 0) & (counts > tries * np.maximum(typical + size, 0.5))
    if not proven.any() or not _attends(counts, z):
        return None
    truth, label = divmod(int((counts * proven).argmax()), len(counts))
    share, usual = float(counts[truth, label] / tries[truth, 0]), float(typical[truth, label])
    sentence = (
        f"answers {shown(names[label])} for {shown(names[truth])} on {share:.0%} of such items "
        f"(the crowd: {usual:.0%})"
    )
    return Bias(
        sentence, {"pattern": "favours", "class": names[label], "share": share, "crowd": usual}
    )


def _attends(counts: Floats, z: float) -> bool:
    """Say whether the labels clearly depend on the truth, by a G-test. A spammer's do not."""
    by_truth, by_label = counts.sum(axis=1), counts.sum(axis=0)
    expected = np.outer(by_truth, by_label) / by_truth.sum()
    g = 2 * (counts * np.log((counts + 1e-9) / (expected + 1e-9))).sum()
    freedom = max(int((by_truth > 1).sum() - 1) * int((by_label > 0).sum() - 1), 1)
    return bool(g > freedom + z * sqrt(freedom) * 2)
