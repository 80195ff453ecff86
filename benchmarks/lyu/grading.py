"""The parts that the paper's simulated crowds share. Grades count from 0."""

import numpy as np

from benchmarks.lyu.trial import GRADES

TOP = GRADES - 1


def true_grades(random, items):
    """Follow Equation 4.32: the ends beyond two deviations, else any of the other three."""
    quality = random.normal(size=items)
    return np.select([quality < -2, quality > 2], [0, TOP], random.integers(1, TOP, items))


def even_assignment(random, size, overlap):
    """Give each of `size` items to `overlap` of `size` workers, who all get equally many."""
    item = np.repeat(np.arange(size), overlap)
    turns = np.tile(random.choice(size, overlap, replace=False), size)
    return item, random.permutation(size)[(item + turns) % size]


def free_assignment(random, workers, overlaps):
    """Give each item to its number of workers, chosen at random."""
    item = np.repeat(np.arange(len(overlaps)), overlaps)
    return item, np.concatenate([random.choice(workers, n, replace=False) for n in overlaps])


def near_labels(random, truth, accuracy, upward=0.5):
    """Label rightly, or else one step off: up by the given chance, and inward at an end."""
    step = np.where(random.random(len(truth)) < upward, 1, -1)
    step = np.where((truth + step < 0) | (truth + step > TOP), -step, step)
    return np.where(random.random(len(truth)) < accuracy, truth, truth + step)


def scattered_labels(random, truth, accuracy):
    """Label rightly, or else with any other grade."""
    other = (truth + random.integers(1, GRADES, len(truth))) % GRADES
    return np.where(random.random(len(truth)) < accuracy, truth, other)
