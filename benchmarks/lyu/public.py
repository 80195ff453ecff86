"""Tables 4.9, 4.10 and 6.5: the paper's two public data sets, cut down as it describes."""

import csv
from pathlib import Path

import numpy as np

from benchmarks.lyu.trial import (
    BASELINES,
    DEFAULT,
    Table,
    answers,
    class_scores,
    shuffled,
    with_gold,
)

RUNS = 5
FOLDS = 10
TABLE_4_9 = {
    "accuracy": {
        "majority": "0.476 0.763 0.756",
        "truth-discovery": "0.483 0.765 0.759",
        "glad": "0.498 0.761 0.752",
        "dawid-skene": "0.502 0.772 0.759",
        "itsc-td": "0.513 0.770 0.762",
        "swf-td": "- - 0.763",
    },
    "F1": {
        "majority": "0.481 0.741 0.725",
        "truth-discovery": "0.496 0.743 0.735",
        "glad": "0.501 0.739 0.731",
        "dawid-skene": "0.506 0.748 0.736",
        "itsc-td": "0.524 0.746 0.741",
        "swf-td": "- - 0.740",
    },
}
TABLE_6_5 = {"accuracy": {"swf-td": "0.763 0.769 0.778"}, "F1": {"swf-td": "0.740 0.747 0.761"}}


def read(folder: Path, classes: str, within: int | None = None):
    """Return item, worker and label arrays and the truth; a worker's last label of an item stands.

    Only labels on the scale, of items whose truth is on it, are kept; with `within`, only those at
    most that many steps from the truth.
    """
    index = {name: place for place, name in enumerate(classes)}
    with (folder / "truth.csv").open(encoding="utf-8") as file:
        truth = {row["item"]: index.get(row["truth"]) for row in csv.DictReader(file)}
    labels = {}
    with (folder / "labels.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            label, true = index.get(row["label"]), truth.get(row["item"])
            if None not in (label, true) and (within is None or abs(label - true) <= within):
                labels[row["item"], row["worker"]] = label
    names, item = np.unique([item for item, _ in labels], return_inverse=True)
    worker = np.unique([worker for _, worker in labels], return_inverse=True)[1]
    return (item, worker, np.array([*labels.values()])), np.array([truth[name] for name in names])


def run(runs, data: Path):
    sets = {
        "TREC": ("trec-rf10", "012", None),
        "AC2, within a step": ("ac2", "GPRX", 1),
        "AC2": ("ac2", "GPRX", None),
    }
    table = Table("4.9", list(sets), TABLE_4_9)
    for column, (folder, classes, within) in sets.items():
        labels, truth = read(data / folder, classes, within)
        for seed in range(runs(RUNS)):
            votes = shuffled(np.random.default_rng([49, seed]), *labels, classes=len(classes))
            for name in (*BASELINES, "itsc-td", "swf-td", DEFAULT):
                table.add(name, column, class_scores(answers(name, votes), truth))
    return [table, taught_by_gold(runs, *read(data / "ac2", "GPRX"))]


def taught_by_gold(runs, labels, truth):
    """Cut the items into ten folds, and score each item when some of the other folds are gold."""
    gold_folds = {"no gold": 0, "40% gold": 4, "90% gold": 9}
    table = Table("6.5", list(gold_folds), TABLE_6_5)
    for seed in range(runs(RUNS)):
        random = np.random.default_rng([49, seed])
        votes = shuffled(random, *labels, classes=4)
        fold = random.permutation(votes.items) % FOLDS
        for column, count in gold_folds.items():
            for name in ("dawid-skene", "swf-td", DEFAULT):
                found = np.empty(votes.items)
                for held in range(FOLDS):
                    taught = (fold - held - 1) % FOLDS < count
                    found[fold == held] = answers(name, with_gold(votes, truth, taught))[
                        fold == held
                    ]
                table.add(name, column, class_scores(found, truth))
    return table
