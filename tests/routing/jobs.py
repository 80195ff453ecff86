"""Run a labelling job to its end with a simulated crowd."""

import heapq
import random
from collections import defaultdict
from dataclasses import dataclass, field

from streamer import Label, Project, Refresh


@dataclass
class Job:
    """Items with a hidden truth, and workers who are each right at a rate of their own."""

    seed: int
    items: int
    accuracies: list[float]
    classes: int = 4
    given: dict[str, list[tuple[str, str]]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self):
        chance = random.Random(self.seed)
        self.truth = {f"i{n:06}": str(chance.randrange(self.classes)) for n in range(self.items)}
        self.workers = {f"w{n}": accuracy for n, accuracy in enumerate(self.accuracies)}

    def answer(self, worker, item):
        chance, right = random.Random(f"{self.seed} {worker} {item}"), int(self.truth[item])
        if chance.random() < self.workers[worker]:
            return str(right)
        return str((right + chance.randrange(1, self.classes)) % self.classes)

    def run(self, at_once, policy=None):
        """Keep up to `at_once` workers busy until none of them can get a task."""
        project, chance = Project(policy=policy), random.Random(self.seed)
        for item in self.truth:
            project.apply({"type": "item", "item": item})
        idle, busy, now = list(self.workers), [], 0.0
        while True:
            for worker in chance.sample(idle, len(idle)):
                if len(busy) < at_once and (item := project.next_task(worker, now=now).item):
                    idle.remove(worker)
                    heapq.heappush(busy, (now + chance.uniform(5, 30), worker, item))
            if not busy:
                if self._is_finished_after_a_refit(project):
                    return project
                continue
            now, worker, item = heapq.heappop(busy)
            label = self.answer(worker, item)
            self.given[item].append((worker, label))
            project.apply({"item": item, "worker": worker, "label": label})
            idle.append(worker)

    def offers(self):
        """Return for each item the labels that could be bought, in a random order."""
        chance, names = random.Random(self.seed), list(self.workers)
        turns = {item: chance.sample(names, len(names)) for item in self.truth}
        return {i: [Label(i, w, self.answer(w, i)) for w in turns[i][-20:]] for i in turns}

    def _is_finished_after_a_refit(self, project):
        """The service refits when the labels pause, which may reopen items."""
        seen, self._refitted_at = getattr(self, "_refitted_at", None), self.bought()
        project.apply({"type": "refresh"})
        return seen == self.bought()

    def bought(self):
        return sum(map(len, self.given.values()))

    def accuracy(self, project):
        return sum(row.label == self.truth[row.item] for row in project.consensus()) / self.items


def plan_and_finish(offers, policy=None):
    """Return the plan at two labels an item, and the labels that finishing then takes."""
    project, took = Project(policy=policy), 0

    def label(items):
        project.apply_many([*(offers[item].pop() for item in items), Refresh()], alerts_only=True)

    label([*offers] * 2)
    plan = project.summary().plan
    while items := [r.item for r in project.consensus() if r.status == "open" and offers[r.item]]:
        label(items)
        took += len(items)
    return plan, took
