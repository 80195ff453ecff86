"""Tables 5.4, 5.6 and 5.8: one weight for a worker against one in each view.

The paper's two data sets are private. These crowds have their sizes (Table 5.3) and their mix of
workers (Table 5.7), drawn afresh in each view; each kind of worker behaves as in chapter 4.
"""

import numpy as np
from msgspec.structs import replace

from benchmarks.lyu.grading import TOP, free_assignment, near_labels, true_grades
from benchmarks.lyu.trial import (
    DEFAULT,
    GRADES,
    Table,
    answers,
    class_scores,
    engine_answers,
    number_scores,
    shuffled,
)
from streamer.methods.overall import overall_grades

VIEWS = 5
IMAGE_RUNS, IMAGE_GOLD = 10, 100
REPORT_RUNS = 100
SINGLE, VARIED = "truth-discovery, one weight", "truth-discovery, a weight a view"
IMAGES = {
    "accuracy": {
        "majority": "- 0.396",
        SINGLE: "0.318 0.436",
        VARIED: "0.380 0.540",
        "multi-view": "0.524 0.691",
    },
    "F1": {
        "majority": "- 0.344",
        SINGLE: "0.303 0.410",
        VARIED: "0.364 0.537",
        "multi-view": "0.513 0.682",
    },
}
REPORTS = {
    "RMSE": {
        "mean": "- 2.040",
        SINGLE: "0.685 1.549",
        VARIED: "0.654 1.385",
        "multi-view": "0.612 1.146",
    }
}


def simulate(random, items, overlap, mix, scale):
    """Return each view's votes, and the truth as (item, view). `mix` counts the kinds of worker."""
    workers = round(sum(mix))
    item, worker = free_assignment(random, workers, [overlap] * items)
    blank = shuffled(random, item, worker, item, scale)
    truth = np.column_stack([true_grades(random, items) for _ in range(VIEWS)])
    views = []
    for grade in truth.T:
        kind = random.choice(["reliable", "spam", "biased", "sloppy"], workers, p=mix / mix.sum())
        accuracy = random.uniform(0.1, 0.5, workers) + 0.4 * (kind == "reliable")
        upward = np.where(kind == "biased", random.uniform(0, 1, workers), 0.5)
        near = near_labels(random, grade[blank.item], accuracy[blank.worker], upward[blank.worker])
        anything = random.integers(GRADES, size=len(item))
        value = np.where(kind[blank.worker] == "spam", anything, near)
        views.append(replace(blank, value=value.astype(float)))
    return views, truth


def consensus(views, baseline):
    """Return each row's answers as (item, view)."""
    first = views[0]
    together = replace(
        first,
        item=np.concatenate([first.item * VIEWS + view for view in range(VIEWS)]),
        worker=np.tile(first.worker, VIEWS),
        value=np.concatenate([votes.value for votes in views]),
        items=first.items * VIEWS,
        gold=np.repeat(first.gold, VIEWS),
    )

    def apart(name):
        return np.column_stack([answers(name, votes) for votes in views])

    return {
        baseline: apart(baseline),
        SINGLE: answers("truth-discovery", together).reshape(-1, VIEWS),
        VARIED: apart("truth-discovery"),
        "multi-view": apart("multi-view"),
        DEFAULT: engine_answers(views),
    }


def run(runs):
    images = Table("5-images", ["each view", "overall, by regression"], IMAGES)
    for seed in range(runs(IMAGE_RUNS)):
        random = np.random.default_rng([5, 0, seed])
        views, truth = simulate(random, 500, 6, np.array([31.6, 9.8, 4.6, 11.2]), "ordinal")
        overall = np.rint(truth @ random.dirichlet(np.ones(VIEWS)))
        taught = np.arange(len(overall)) < IMAGE_GOLD
        for row, found in consensus(views, "majority").items():
            grades = np.rint(overall_grades(found, np.where(taught, overall, np.nan))).clip(0, TOP)
            images.add(row, images.columns[0], class_scores(found.ravel(), truth.ravel()))
            images.add(row, images.columns[1], class_scores(grades[~taught], overall[~taught]))
    reports = Table("5-reports", ["each view", "overall, by sum"], REPORTS)
    for seed in range(runs(REPORT_RUNS)):
        random = np.random.default_rng([5, 1, seed])
        views, truth = simulate(random, 23, 4, np.array([15.4, 3.4, 2.4, 3.8]), "numeric")
        for row, found in consensus(views, "mean").items():
            reports.add(row, reports.columns[0], number_scores(found.ravel(), truth.ravel()))
            reports.add(row, reports.columns[1], number_scores(overall_grades(found), truth.sum(1)))
    return [images, reports]
