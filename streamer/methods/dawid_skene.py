"""Dawid and Skene's confusion matrices by expectation-maximisation: EM-DS in the paper."""

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.methods.base import Estimate, Votes, unfiltered
from streamer.methods.voting import VoteCounter

MAX_ROUNDS = 100
EXACT_CLASSES = 10  # up to here, and up to MAX_LINKS, every class is tried on every item
MAX_LINKS = 1_000_000  # votes times classes
_FLOOR = 1e-10
_SETTLED = 1e-4
_WORK = 60_000_000  # links times rounds, past which a large fit stops early
_LEAST_ROUNDS = 30


def dawid_skene(votes: Votes, rounds: int = MAX_ROUNDS) -> Estimate:
    """Fit a confusion matrix for each worker and the classes' prior, starting from the majority.

    This is plain maximum likelihood, as in crowd-kit, so it needs many labels a worker. An item
    whose workers each only ever gave one class would get the prior's favourite whatever they said;
    it keeps its majority instead. A worker's weight is their expected accuracy.

    With many classes full matrices neither fit in memory nor can be learned. An item is then one of
    the ten classes most given to it, and each row has one pseudo-label at the crowd's accuracy.
    """
    used = np.unique(np.append(votes.value, votes.gold[~np.isnan(votes.gold)])).astype(np.int64)
    exact = len(used) <= max(EXACT_CLASSES, MAX_LINKS // len(votes.value))
    counter = VoteCounter(votes)
    if exact:
        item, label = np.repeat(np.arange(votes.items), len(used)), np.tile(used, votes.items)
    else:
        item, label = _shortlist(votes, counter)
    model = _Model(votes, item, label)
    posterior = model.with_gold(model.majority())
    smoothing = None if exact else model.pseudo_labels(posterior, len(used))
    for _ in range(min(rounds, max(_LEAST_ROUNDS, _WORK // model.links.nnz))):
        before, posterior = posterior, model.with_gold(model.improve(posterior, smoothing))
        if np.abs(posterior - before).max() < _SETTLED:
            break
    value, confidence = model.best(posterior)
    classes_given = np.bincount(
        np.unique(votes.worker * votes.classes + votes.value.astype(np.int64)) // votes.classes,
        minlength=votes.workers,
    )
    informed = votes.per_item(classes_given[votes.worker] > 1) > 0
    commonest, share = counter.count(np.ones_like(votes.value))
    return unfiltered(
        votes,
        np.where(informed, value, commonest),
        np.where(informed, confidence, share),
        model.accuracy(posterior),
    )


def _shortlist(votes: Votes, counter: VoteCounter) -> tuple[Ints, Ints]:
    """Return each item's most given classes, or its gold alone, as (item, class) by item."""
    order = np.lexsort((counter.first, -np.bincount(counter.candidate), counter.item))
    item, label = counter.item[order], counter.label[order]
    rank = np.arange(len(item)) - np.searchsorted(item, item)
    unknown = np.isnan(votes.gold[item])
    kept = rank < np.where(unknown, EXACT_CLASSES, 1)
    return item[kept], np.where(unknown, label, votes.gold[item])[kept].astype(np.int64)


class _Model:
    """Hypotheses (this item is that class), linked by each vote to a cell of a worker's matrix."""

    def __init__(self, votes: Votes, item: Ints, label: Ints) -> None:
        from scipy.sparse import csr_array  # slow to load, and only this method needs it

        self.votes, self.item, self.label = votes, item, label  # (hypothesis,)
        self.starts = np.searchsorted(item, np.arange(votes.items))
        order = np.argsort(votes.item, kind="stable")
        cast = np.bincount(votes.item)
        bounds = np.append(0, np.cumsum(cast[item]))
        first = (np.cumsum(cast) - cast)[item]
        vote = order[np.arange(bounds[-1]) + np.repeat(first - bounds[:-1], cast[item])]
        row = votes.worker[vote] * votes.classes + np.repeat(label, cast[item])
        keys = row * votes.classes + votes.value[vote].astype(np.int64)
        cells, cell = np.unique(keys, return_inverse=True)
        self.links = csr_array((np.ones(len(cell)), cell, bounds))  # (hypothesis, cell)
        rows, self.row = np.unique(cells // votes.classes, return_inverse=True)
        self.worker = rows[self.row] // votes.classes  # (cell,)
        self.diagonal = cells % votes.classes == rows[self.row] % votes.classes  # (cell,)
        gold = votes.gold[item]
        self.unknown, self.is_gold = np.isnan(gold), gold == label

    def with_gold(self, posterior: Floats) -> Floats:
        return np.where(self.unknown, posterior, self.is_gold)

    def majority(self) -> Floats:
        return self._normalised(self.links @ self.diagonal.astype(np.float64))

    def pseudo_labels(self, posterior: Floats, classes: int) -> Floats:
        """Spread one label over a row: the crowd's accuracy on the diagonal, the rest evenly."""
        right = float((posterior @ self.links)[self.diagonal].sum() + 1) / (
            len(self.votes.item) + 2
        )
        return np.where(self.diagonal, right, (1 - right) / (classes - 1))

    def improve(self, posterior: Floats, smoothing: Floats | None) -> Floats:
        """Maximise (Equations 6.6 and 6.7), then take the expectation."""
        count = np.maximum(posterior @ self.links, _FLOOR)
        total = np.bincount(self.row, count)[self.row]
        confusion = count / total if smoothing is None else (count + smoothing) / (total + 1)
        prior = np.maximum(np.bincount(self.label, posterior) / self.votes.items, _FLOOR)
        score = self.links @ np.log(confusion) + np.log(prior)[self.label]
        return self._normalised(np.exp(score - np.maximum.reduceat(score, self.starts)[self.item]))

    def best(self, posterior: Floats) -> tuple[Floats, Floats]:
        top = np.maximum.reduceat(posterior, self.starts)
        tied = np.flatnonzero(posterior >= top[self.item] - 1e-9)
        return self.label[tied[np.searchsorted(tied, self.starts)]].astype(np.float64), top

    def accuracy(self, posterior: Floats) -> Floats:
        right = np.bincount(
            self.worker, (posterior @ self.links) * self.diagonal, self.votes.workers
        )
        return right / np.maximum(self.votes.per_worker(), 1)

    def _normalised(self, odds: Floats) -> Floats:
        return odds / np.maximum(np.add.reduceat(odds, self.starts), _FLOOR)[self.item]
