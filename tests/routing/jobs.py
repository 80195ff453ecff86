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

    def plan_and_finish(self):
        """Return the plan at two labels an item, and the labels that finishing then takes."""
        project, chance = Project(), random.Random(self.seed)
        left = {item: chance.sample(list(self.workers), len(self.workers)) for item in self.truth}

        def label(items):
            turns = [(item, left[item].pop()) for item in items]
            labels = [Label(item, worker, self.answer(worker, item)) for item, worker in turns]
            project.apply_many([*labels, Refresh()], alerts_only=True)
            return len(labels)

        label([*self.truth] * 2)
        plan, took = project.summary().plan, 0
        while items := [row.item for row in project.consensus() if row.status == "open"]:
            took += label(items)
        return plan, took

    def _is_finished_after_a_refit(self, project):
        """The service refits when the labels pause, which may reopen items."""
        seen, self._refitted_at = getattr(self, "_refitted_at", None), self.bought()
        project.apply({"type": "refresh"})
        return seen == self.bought()

    def bought(self):
        return sum(map(len, self.given.values()))

    def accuracy(self, project):
        return sum(row.label == self.truth[row.item] for row in project.consensus()) / self.items
