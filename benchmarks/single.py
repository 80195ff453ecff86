"""One label an item with a reviewer: what routing delivers and costs, beside the usual plans.

    python -m benchmarks.single [--items 3000] [--seeds 3] [--review-cost 2]

Twenty simulated workers label five classes. A tenth of the items are hard, and treble a worker's
chance of a mistake. The reviewer is always right. A label costs 1.
"""

import argparse
import random
from collections import Counter
from collections.abc import Callable
from functools import partial
from statistics import fmean

import numpy as np

from streamer import Item, Label, Project, Refresh, Ruling

CLASSES = list("abcde")
CROWDS = {  # each worker's chance of a mistake on an easy item
    "Careful": np.linspace(0.01, 0.06, 20).tolist(),
    "Mixed": [*np.linspace(0.01, 0.08, 14).tolist(), 0.2, 0.2, 0.3, 0.3, 0.8, 0.8],
}
REVIEWED = 0.1
ROUNDS = 10  # of the reviewer's random checks, while the job runs

Outcome = tuple[dict[str, str], int, int]  # the delivered labels; labels and reviews bought


class Job:
    def __init__(self, seed: int, items: int, errors: list[float]) -> None:
        self.seed, self.chance = seed, random.Random(seed)
        self.truth = {f"i{n:06}": self.chance.choice(CLASSES) for n in range(items)}
        self.hard = set(self.chance.sample(list(self.truth), items // 10))
        self.errors = {f"w{n}": error for n, error in enumerate(errors)}

    def answer(self, worker: str, item: str) -> str:
        chance, truth = random.Random(f"{self.seed} {worker} {item}"), self.truth[item]
        if chance.random() < min(self.errors[worker] * (3 if item in self.hard else 1), 0.8):
            return chance.choice([name for name in CLASSES if name != truth])
        return truth

    def votes(self, item: str, count: int) -> list[str]:
        return [self.answer(w, item) for w in self.chance.sample(list(self.errors), count)]


def flat_review(job: Job) -> Outcome:
    delivered = {item: job.votes(item, 1)[0] for item in job.truth}
    reviewed = job.chance.sample(list(job.truth), round(REVIEWED * len(job.truth)))
    return delivered | {item: job.truth[item] for item in reviewed}, len(delivered), len(reviewed)


def three_labels(job: Job) -> Outcome:
    delivered = {item: Counter(job.votes(item, 3)).most_common(1)[0][0] for item in job.truth}
    return delivered, 3 * len(delivered), 0


def routed(job: Job, confidence: float | None = None) -> Outcome:
    """Spend half of the reviews at random as the job runs, and half on the queue at its end."""
    stopping = {"overlap_share": 0.1} | ({"confidence": confidence} if confidence else {})
    project = Project(policy={"classes": CLASSES, "stopping": stopping})
    project.apply_many(map(Item, job.truth))
    reviews, labels = round(REVIEWED * len(job.truth)), 0
    sample = set(job.chance.sample(list(job.truth), reviews // 2))
    due: list[str] = []

    def review(items: list[str], **how: bool) -> None:
        rulings = [Ruling(item, job.truth[item], **how) for item in items]
        project.apply_many([*rulings, Refresh()], alerts_only=True)

    while True:
        workers = job.chance.sample(list(job.errors), len(job.errors))
        tasks = [(w, item) for w in workers if (item := project.next_task(w, now=labels).item)]
        project.apply_many(Label(item, w, job.answer(w, item)) for w, item in tasks)
        labels += len(tasks)
        due += sorted(sample.intersection(item for _, item in tasks))
        sample.difference_update(due)
        if len(due) * 2 * ROUNDS >= reviews or (due and not tasks):
            review(due, random=True)
            due = []
        elif not tasks:
            break
    project.apply(Refresh())
    review([row.item for row in project.review(reviews - reviews // 2)])
    return {row.item: row.label for row in project.consensus()}, labels, len([*project.rulings()])


PLANS: dict[str, Callable[[Job], Outcome]] = {
    "One label, a random 10% reviewed": flat_review,
    "Three labels, by majority": three_labels,
    "streamer, 10% reviewed": routed,
    "streamer, 10% reviewed, `confidence = 0.97`": partial(routed, confidence=0.97),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--items", type=int, default=3_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--review-cost", type=float, default=2)
    given = parser.parse_args()
    print("| Crowd | Plan | Accuracy | Labels an item | Reviews an item | Cost an item |")
    print("|---|---|---|---|---|---|")
    for crowd, errors in CROWDS.items():
        for name, plan in PLANS.items():
            runs = []
            for seed in range(given.seeds):
                job = Job(seed, given.items, errors)
                delivered, labels, reviews = plan(job)
                right = sum(delivered.get(item) == truth for item, truth in job.truth.items())
                runs.append((right, labels, reviews, labels + given.review_cost * reviews))
            right, *costs = (fmean(column) / given.items for column in zip(*runs, strict=True))
            cells = " | ".join(f"{cost:.2f}" for cost in costs)
            print(f"| {crowd} | {name} | {right:.3f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
