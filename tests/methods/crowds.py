"""Votes for the tests, written out or drawn from a seed."""

import numpy as np

from streamer.methods import METHODS, Votes

FITS = [(method.name, scale) for method in METHODS.values() for scale in method.scales]


def votes_of(rows, scale="ordinal", classes=5, gold=None, workers=None):
    """Build votes from (item, worker, value) rows; `gold` maps an item to its value."""
    item, worker, value = np.array(rows, dtype=float).reshape(-1, 3).T
    items = int(item.max(initial=-1)) + 1
    known = np.array([(gold or {}).get(each, np.nan) for each in range(items)], dtype=float)
    workers = workers or int(worker.max(initial=-1)) + 1
    classes = 0 if scale == "numeric" else classes
    return Votes(item.astype(int), worker.astype(int), value, items, workers, classes, scale, known)


def panel(answers, scale="ordinal", classes=5, gold=None):
    """Build votes from one list of labels for each worker, over the same items."""
    rows = [(i, w, label) for w, labels in enumerate(answers) for i, label in enumerate(labels)]
    return votes_of(rows, scale, classes, gold)


def crowd(scale, seed=0, items=300, workers=15, overlap=5, spammers=3, classes=5):
    """Return votes and the truth. The first workers answer at random, the rest err by a step."""
    random = np.random.default_rng(seed)
    truth = random.integers(classes, size=items).astype(float)
    item = np.repeat(np.arange(items), overlap)
    worker = random.random((items, workers)).argsort(axis=1)[:, :overlap].ravel()
    slip = random.choice([-1, 0, 1], size=len(item), p=[0.08, 0.84, 0.08])
    value = np.clip(truth[item] + slip, 0, classes - 1)
    value = np.where(worker < spammers, random.integers(classes, size=len(item)), value)
    if scale == "numeric":
        value = value + random.normal(0, 0.1, len(item))
    return votes_of(np.column_stack([item, worker, value]), scale, classes, workers=workers), truth
