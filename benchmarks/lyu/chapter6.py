"""Tables 6.2 to 6.4: filtering spammers with no gold, some gold and nearly all (section 6.4.2)."""

import numpy as np
from msgspec.structs import replace

from benchmarks.lyu.grading import free_assignment, near_labels, scattered_labels
from benchmarks.lyu.trial import (
    BASELINES,
    DEFAULT,
    GRADES,
    Table,
    answers,
    class_scores,
    shuffled,
    with_gold,
)
from streamer.methods import find_method

RUNS = 3
ITEMS, WORKERS = 8000, 800
LEAST_LABELS = 2
SUPERVISED = 90  # percent of the items that are gold; the rest are scored
REPLENISHED = "swf-td, replenished"
TD_ACCURACY, TD_F1 = "0.97 0.94 0.92 0.75 0.41", "0.97 0.95 0.93 0.76 0.45"
TABLE_6_2 = {
    "accuracy": {
        "majority": "0.96 0.89 0.86 0.72 0.38",
        "truth-discovery": TD_ACCURACY,
        "glad": "0.96 0.93 0.91 0.75 0.43",
        "dawid-skene": "0.98 0.94 0.93 0.77 0.43",
        REPLENISHED: "0.98 0.96 0.95 0.85 0.57",
    },
    "F1": {
        "majority": "0.97 0.89 0.89 0.74 0.39",
        "truth-discovery": TD_F1,
        "glad": "0.97 0.92 0.93 0.77 0.43",
        "dawid-skene": "0.97 0.95 0.94 0.79 0.45",
        REPLENISHED: "0.98 0.97 0.95 0.89 0.59",
    },
}
TABLE_6_3 = {
    "accuracy": {
        "truth-discovery": TD_ACCURACY,
        f"{REPLENISHED}, 90% gold": "0.99 0.98 0.97 0.95 0.83",
    },
    "F1": {"truth-discovery": TD_F1, f"{REPLENISHED}, 90% gold": "0.99 0.98 0.98 0.97 0.83"},
}
TABLE_6_4 = {
    "accuracy": {
        "truth-discovery": "0.97 0.92 0.56 0.41",
        f"{REPLENISHED}, 30% gold": "0.97 0.95 0.78 0.59",
        f"{REPLENISHED}, 50% gold": "0.98 0.95 0.80 0.65",
        f"{REPLENISHED}, 70% gold": "0.98 0.96 0.83 0.74",
    },
    "F1": {
        "truth-discovery": "0.97 0.93 0.59 0.45",
        f"{REPLENISHED}, 30% gold": "0.97 0.95 0.79 0.61",
        f"{REPLENISHED}, 50% gold": "0.98 0.96 0.82 0.66",
        f"{REPLENISHED}, 70% gold": "0.99 0.97 0.84 0.77",
    },
}


class Crowd:
    """Reliable workers err by one step; spammers are right less often, and err anywhere."""

    def __init__(self, percent, seed):
        self.random = random = np.random.default_rng([6, percent, seed])
        self.truth = random.integers(GRADES, size=ITEMS)
        self.spam = np.arange(WORKERS) < WORKERS * percent // 100
        self.accuracy = random.uniform(0.6, 0.9, WORKERS) - 0.3 * self.spam
        item, worker = free_assignment(random, WORKERS, random.integers(2, 9, ITEMS))
        self.votes = shuffled(random, item, worker, self.labels(item, worker))

    def labels(self, item, worker):
        given = self.random, self.truth[item], self.accuracy[worker]
        return np.where(self.spam[worker], scattered_labels(*given), near_labels(*given))

    def replenished(self, votes):
        """Have workers whom the filter kept label each item until two of them have."""
        excluded = find_method("swf-td", votes.scale).fit(votes).excluded
        lacking = LEAST_LABELS - votes.per_item(~excluded[votes.worker]).astype(int)
        added = []
        for item in np.flatnonzero(lacking > 0):
            free = np.setdiff1d(np.flatnonzero(~excluded), votes.worker[votes.item == item])
            added += [(item, w) for w in self.random.choice(free, lacking[item], replace=False)]
        item, worker = np.array(added, dtype=int).reshape(-1, 2).T
        return replace(
            votes,
            item=np.append(votes.item, item),
            worker=np.append(votes.worker, worker),
            value=np.append(votes.value, self.labels(item, worker)),
        )


def fill(table, runs, baselines, gold_percents):
    """Score every row on the same items, which no row has as gold. The baselines get no gold."""
    scored = slice(ITEMS * max(gold_percents) // 100, None)
    for column in table.columns:
        for seed in range(runs(RUNS)):
            crowd = Crowd(int(column.removesuffix("%")), seed)
            rows = {name: answers(name, crowd.votes) for name in baselines}
            for percent in gold_percents:
                taught = np.arange(ITEMS) < ITEMS * percent // 100
                votes = with_gold(crowd.votes, crowd.truth, taught)
                gold = f", {percent}% gold" if percent else ""
                rows["swf-td" + gold] = answers("swf-td", votes)
                rows[REPLENISHED + gold] = answers("swf-td", crowd.replenished(votes))
                rows[DEFAULT + gold] = answers(DEFAULT, votes)
            for row, found in rows.items():
                table.add(row, column, class_scores(found[scored], crowd.truth[scored]))
    return table


def run(runs):
    shares = ["20%", "40%", "50%", "60%", "80%"]
    plain = ["truth-discovery"]
    return [
        fill(Table("6.2", shares, TABLE_6_2), runs, BASELINES, [0]),
        fill(Table("6.3", shares, TABLE_6_3), runs, plain, [SUPERVISED]),
        fill(Table("6.4", ["20%", "50%", "70%", "80%"], TABLE_6_4), runs, plain, [30, 50, 70]),
    ]
