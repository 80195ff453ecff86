"""Table 4.5: a growing share of the crowd grades too high (section 4.4.2)."""

import numpy as np

from benchmarks.lyu.grading import even_assignment, near_labels, true_grades
from benchmarks.lyu.trial import BASELINES, DEFAULT, Table, answers, class_scores, shuffled

RUNS = 100
SIZE = 50
OVERLAP = 6
PERCENTS = range(10, 101, 10)
PRINTED = {
    "accuracy": {
        "majority": "0.98 0.96 0.92 0.88 0.82 0.62 0.46 0.34 0.24 0.20",
        "truth-discovery": "1.00 0.96 0.96 0.94 0.86 0.66 0.52 0.36 0.26 0.24",
        "glad": "0.98 0.96 0.94 0.94 0.92 0.66 0.56 0.38 0.26 0.22",
        "dawid-skene": "0.98 0.96 0.98 0.95 0.93 0.70 0.60 0.38 0.26 0.24",
        "itsc-td": "1.00 0.98 0.98 0.96 0.95 0.76 0.74 0.50 0.36 0.34",
    },
    "F1": {
        "majority": "0.98 0.97 0.93 0.89 0.84 0.63 0.52 0.38 0.25 0.23",
        "truth-discovery": "1.00 0.97 0.97 0.95 0.87 0.68 0.57 0.40 0.27 0.27",
        "glad": "0.98 0.97 0.95 0.93 0.92 0.68 0.60 0.38 0.27 0.24",
        "dawid-skene": "0.98 0.96 0.98 0.95 0.94 0.72 0.60 0.42 0.26 0.24",
        "itsc-td": "1.00 0.99 0.99 0.96 0.96 0.80 0.76 0.56 0.39 0.35",
    },
}


def simulate(random, percent):
    """Return votes and the truth. The paper gives no bias rate, so any over a half is as likely."""
    truth = true_grades(random, SIZE)
    item, worker = even_assignment(random, SIZE, OVERLAP)
    biased = np.arange(SIZE) < SIZE * percent // 100
    accuracy = np.where(biased, random.uniform(0.1, 0.5, SIZE), random.uniform(0.5, 0.9, SIZE))
    upward = np.where(biased, random.uniform(0.5, 1, SIZE), 0.5)
    value = near_labels(random, truth[item], accuracy[worker], upward[worker])
    return shuffled(random, item, worker, value), truth


def run(runs):
    table = Table("4.5", [f"{percent}%" for percent in PERCENTS], PRINTED)
    for percent, column in zip(PERCENTS, table.columns, strict=True):
        for seed in range(runs(RUNS)):
            votes, truth = simulate(np.random.default_rng([4, percent, seed]), percent)
            for name in (*BASELINES, "itsc-td", DEFAULT):
                table.add(name, column, class_scores(answers(name, votes), truth))
    return [table]
