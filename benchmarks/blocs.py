"""What it takes to find a ring, who is banned beside one, and what the search costs.

    python -m benchmarks.blocs [bans] [smallest] [cost]

A ring copies one source with 4% slips. The other workers are independent, and 80% to 92% right.
The engine runs with the default policy and no gold.
"""

import argparse
from collections.abc import Callable
from random import Random
from statistics import median
from time import process_time
from typing import Any, NamedTuple
from unittest.mock import patch

from streamer import Alert, Label, Project, Refresh
from streamer.core.fit import blocs
from streamer.core.warm_up import warm_up

COPYING = 0.96


class Job(NamedTuple):
    """A simulated crowd. With `seats`, the ring gives that many of every item's labels."""

    workers: int = 40
    ring: int = 0
    source: float = 0.65
    classes: int = 3
    items: int = 1_500
    overlap: int = 5
    seats: int = 0

    def labels(self, seed: int) -> list[Label]:
        """Return its labels. The ring are the workers numbered from zero."""
        random, labels, everyone = Random(seed), [], range(self.workers)
        skills = [random.uniform(0.8, 0.92) for _ in everyone]

        def noisy(answer: int, accuracy: float) -> int:
            slip = random.randrange(1, self.classes) if random.random() > accuracy else 0
            return (answer + slip) % self.classes

        for item in range(self.items):
            truth = random.randrange(self.classes)
            copied, drawn = noisy(truth, self.source), random.sample(everyone, self.overlap)
            if self.seats:
                drawn = random.sample(everyone[: self.ring], self.seats)
                drawn += random.sample(everyone[self.ring :], self.overlap - self.seats)
                random.shuffle(drawn)
            for worker in drawn:
                said = (
                    noisy(copied, COPYING) if worker < self.ring else noisy(truth, skills[worker])
                )
                labels.append(Label(item, worker, said))
        return labels


def replay(labels: list[Label]) -> tuple[Project, list[Alert]]:
    project = Project()
    outputs = project.apply_many([*labels, Refresh()], alerts_only=True).outputs
    return project, [each for each in outputs if isinstance(each, Alert) and each.kind == "bloc"]


def bans(seeds: range) -> None:
    jobs = {
        "6 of 40 copy a 60% source, and give 3 of each item's 5 labels": Job(
            40, 6, 0.6, 2, seats=3
        ),
        "16 of 40 copy a 65% source": Job(40, 16, 0.65, 2),
        "20 of 40 copy a 70% source": Job(40, 20, 0.7, 4),
        "None": Job(),
    }
    print("| Ring | Others ever banned | Others put in a bloc | Members found |\n|---|---|---|---|")
    for name, job in jobs.items():
        records = [each for seed in seeds for each in replay(job.labels(seed))[0].workers()]
        others = [each for each in records if int(each.worker) >= job.ring]
        banned = sum(each.banned_at is not None for each in others)
        tied, all_tied = (sum(bool(each.bloc) for each in some) for some in (others, records))
        found = f"{all_tied - tied} of {len(records) - len(others)}"
        print(f"| {name} | {banned} of {len(others)} | {tied} | {found} |", flush=True)


def smallest(seeds: range) -> None:
    overlaps = 3, 4, 5
    print(f"| Ring | {' | '.join(f'{n} labels an item' for n in overlaps)} |\n{'|---' * 4}|")
    for ring in (2, 3, 4, 8):
        cells = [_found_after(Job(ring=ring, items=3_000, overlap=n), seeds[:3]) for n in overlaps]
        print(f"| {ring} of 40 | {' | '.join(cells)} |", flush=True)


def _found_after(job: Job, seeds: range) -> str:
    """Say in how many runs the one bloc ends as exactly the ring, and when its alert first came."""
    ring, items = {str(worker) for worker in range(job.ring)}, []
    for seed in seeds:
        project, alerts = replay(job.labels(seed))
        if [set(bloc.members) for bloc in project.blocs()] == [ring]:
            items.append(alerts[0].event / job.overlap)
    return f"{len(items)} of {len(seeds)}" + (f", {median(items):,.0f} items" if items else "")


def cost(seeds: range) -> None:
    def crowd(workers: int, items: int) -> list[Label]:
        return Job(workers, items=items).labels(seeds[0])

    jobs: dict[str, Callable[[], list[Label]]] = {
        "200 workers": lambda: crowd(200, 40_000),
        "2,000 workers": lambda: crowd(2_000, 40_000),
        "20,000 workers": lambda: crowd(20_000, 40_000),
        "30,000 workers, who all label one item too": lambda: [
            *crowd(30_000, 34_000),
            *(Label("all", worker, int(worker % 7 == 0)) for worker in range(30_000)),
        ],
    }
    print(
        "| 200,000 labels from | Search, CPU seconds | Added to the rest | Blocs |\n"
        + "|---" * 4
        + "|"
    )
    for name, labels in jobs.items():
        searching, rest, alerts = _timed(labels())
        print(f"| {name} | {searching:.2f} | {searching / rest:.1%} | {alerts} |", flush=True)


def _timed(labels: list[Label]) -> tuple[float, float, int]:
    """Return the CPU seconds of the search for blocs and of all else, and the `bloc` alerts."""
    spent, search = [], blocs.search

    def timed(*arguments: Any) -> None:
        start = process_time()
        search(*arguments)
        spent.append(process_time() - start)

    with patch.object(blocs, "search", timed):
        start = process_time()
        alerts = replay(labels)[1]
    return sum(spent), process_time() - start - sum(spent), len(alerts)


def main() -> None:
    sections = {each.__name__: each for each in (bans, smallest, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(sections)}; by default all")
    parser.add_argument("--runs", type=int, default=10, help="seeds for each row")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(sections):
        parser.error(f"there is no section {min(unknown)}")
    warm_up()
    for name in options.sections or sections:
        sections[name](range(1, options.runs + 1))
        print()


if __name__ == "__main__":
    main()
