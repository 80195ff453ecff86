"""A simulated crowd of any length, made a block at a time so that it takes no memory."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from streamer.core.api.events import Event, Gold, Label

CLASSES = ("cat", "dog", "fox", "owl")
OVERLAP = 5
WORKERS = 2_000
SPAMMERS = 0.1  # they answer at random, and go on after a ban
GOLD_SHARE = 0.02  # of the items
BLOCK = 10_000  # labels; an item's five come in any order within one block
START_S = 1_750_000_000


def blocks(project: str = "default", seed: int = 0) -> Iterator[tuple[list[Gold], list[Label]]]:
    """Yield without end the gold and then the labels of the next BLOCK / OVERLAP items."""
    rng = np.random.default_rng(seed)
    attention = np.where(rng.random(WORKERS) < SPAMMERS, 0, rng.uniform(0.65, 0.95, WORKERS))
    items = BLOCK // OVERLAP
    for block in count():
        names = [f"item-{block * items + n}" for n in range(items)]
        truth = rng.integers(len(CLASSES), size=items)
        gold = [
            Gold(names[n], CLASSES[truth[n]], project=project)
            for n in np.flatnonzero(rng.random(items) < GOLD_SHARE)
        ]
        # Steps that sum to less than the crowd, so that an item's workers are distinct.
        steps = rng.integers(1, WORKERS // OVERLAP, size=(items, OVERLAP)).cumsum(axis=1)
        order = rng.permutation(BLOCK)
        worker = ((steps + rng.integers(WORKERS, size=(items, 1))) % WORKERS).ravel()[order]
        item = order // OVERLAP
        guess = rng.integers(len(CLASSES), size=BLOCK)
        answer = np.where(rng.random(BLOCK) < attention[worker], truth[item], guess)
        time = START_S + (block * BLOCK + np.arange(BLOCK)) / 100
        seconds = rng.lognormal(2.5, 0.5, BLOCK).round(1)
        columns = (column.tolist() for column in (item, worker, answer, time, seconds))
        yield (
            gold,
            [
                Label(names[i], f"w{w}", CLASSES[a], time=t, seconds=s, project=project)
                for i, w, a, t, s in zip(*columns, strict=True)
            ],
        )


def events(project: str = "default", seed: int = 0) -> Iterator[Event]:
    """Yield the blocks' events one at a time."""
    for gold, labels in blocks(project, seed):
        yield from gold
        yield from labels


def take_labels(source: Iterator[Event], labels: int) -> Iterator[Event]:
    """Yield events until so many of them were labels, and leave the rest in `source`."""
    while labels:
        event = next(source)
        labels -= type(event) is Label
        yield event
