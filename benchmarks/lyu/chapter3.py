"""Table 3.6: spam removal and de-biasing on marks from 50 to 100 (section 3.6.1.2)."""

import numpy as np
from msgspec.structs import replace

from benchmarks.lyu.grading import TOP, even_assignment, near_labels, true_grades
from benchmarks.lyu.trial import DEFAULT, GRADES, Table, answers, number_scores, shuffled
from streamer.methods.srdf import settle

RUNS = 100
SIZE = 50
OVERLAPS = (4, 6, 10)
FINISHES = ("mean", "median", "vancouver")
STAGES = ("{}", "{}, spammers replaced", "{}, replaced and de-biased")
ROWS = [stage.format(finish) for finish in FINISHES for stage in STAGES]


def _printed(figures):
    return dict(zip(ROWS, figures.split("|"), strict=True))


PRINTED = {
    "RMSE": _printed(
        "6.86 6.02 4.79|3.50 3.04 2.96|2.93 2.60 2.43|6.73 5.09 3.94|3.78 3.68 3.66|"
        "2.69 2.15 1.95|5.82 4.90 3.60|4.20 3.77 3.01|3.23 3.20 2.89"
    ),
    "deviation": _printed(
        "6.13 4.96 4.13|3.79 2.80 2.10|2.80 2.41 1.88|6.05 4.38 3.69|3.80 3.04 2.36|"
        "2.69 2.01 1.77|5.63 3.98 2.55|3.97 3.12 2.23|3.09 2.91 1.96"
    ),
    "correlation": _printed(
        "0.77 0.85 0.91|0.94 0.96 0.97|0.96 0.97 0.98|0.79 0.88 0.94|0.94 0.95 0.96|"
        "0.96 0.97 0.98|0.83 0.90 0.96|0.92 0.95 0.97|0.95 0.96 0.97"
    ),
}


def marks(random, grade):
    """Equations 3.15 and 3.17. Only the second states its deviation, 1, so both take that."""
    return 55 + 10 * grade + random.normal(size=len(grade)).clip(-5, 5)


def proper_marks(random, worker, grade, mark):
    """Mark as proper workers do. One in five is biased, and only ever errs to one side."""
    accuracy = random.normal(0.7, 0.1, SIZE).clip(0.5, 0.9)[worker]
    lean = random.choice([-1, 0, 1], SIZE, p=[0.1, 0.8, 0.1])[worker]
    given = near_labels(random, grade, accuracy)
    given = np.where((lean != 0) & (given != grade), (grade + lean).clip(0, TOP), given)
    beside = mark + lean * np.abs(random.normal(size=len(mark)))
    return np.where((lean != 0) & (given == grade), beside, marks(random, given))


def simulate(random, overlap):
    """Return votes, true grades and true marks. Five workers each are random, uniform, sloppy."""
    grade = true_grades(random, SIZE)
    mark = marks(random, grade)
    item, worker = even_assignment(random, SIZE, overlap)
    sloppy = random.normal(0.3, 0.05, SIZE).clip(0.2, 0.4)[worker]
    spam = [
        marks(random, random.integers(GRADES, size=len(item))),
        marks(random, random.integers(GRADES, size=SIZE)[worker]),
        marks(random, near_labels(random, grade[item], sloppy)),
    ]
    proper = proper_marks(random, worker, grade[item], mark[item])
    value = np.select([worker < 5, worker < 10, worker < 15], spam, proper)
    return shuffled(random, item, worker, value, "numeric"), grade, mark


def run(runs):
    """As in the paper, a proper worker takes over the items of each one that the filter drops."""
    table = Table("3.6", [f"{overlap} labels an item" for overlap in OVERLAPS], PRINTED)
    for overlap, column in zip(OVERLAPS, table.columns, strict=True):
        for seed in range(runs(RUNS)):
            random = np.random.default_rng([3, overlap, seed])
            votes, grade, mark = simulate(random, overlap)
            fresh = proper_marks(random, votes.worker, grade[votes.item], mark[votes.item])
            dropped = settle(votes).excluded[votes.worker]
            replaced = replace(votes, value=np.where(dropped, fresh, votes.value))
            stages = votes, replaced, settle(replaced).corrected(replaced)
            for name, used in [*((name, 3) for name in FINISHES), ("srdf", 1), (DEFAULT, 2)]:
                for stage, labels in zip(STAGES[:used], stages, strict=False):
                    table.add(
                        stage.format(name), column, number_scores(answers(name, labels), mark)
                    )
    return [table]
