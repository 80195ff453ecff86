"""How soon a project raises `drift` for a worker who falls, and how often for a steady one.

    python -m benchmarks.drift

Each watched worker labels two-class items beside a steady crowd that is 90% right. Every label is
scored: by gold, or by four peers who have answered first.
"""

import argparse
from collections.abc import Iterator
from math import ceil, inf
from random import Random
from statistics import median

from streamer.core.api.events import Gold, Label
from streamer.core.api.outputs import AlertKind
from streamer.core.project import Project

STEADY, FALLEN = 0.9, 0.65
PEERS = 4
FOLLOWED_FOR = 300  # labels after the fall


def drift_alerts(
    project: Project, worker: str, accuracies: list[float], gold: bool, random: Random
) -> Iterator[int]:
    """Yield how many labels the worker had given at each of their drift alerts."""
    events, before = [], project.events
    for given, accuracy in enumerate(accuracies):
        item, truth = f"{worker}/{given}", random.randrange(2)
        if gold:
            events.append(Gold(item, str(truth)))
        for peer in () if gold else random.sample(range(40), PEERS):
            events.append(Label(item, f"peer{peer}", str(truth ^ (random.random() > STEADY))))
        events.append(Label(item, worker, str(truth ^ (random.random() > accuracy))))
    for alert in project.apply_many(events, alerts_only=True).outputs:
        if (alert.kind, alert.worker, alert.state) == (AlertKind.DRIFT, worker, "firing"):
            yield ceil((alert.event - before) * len(accuracies) / len(events))


def projects(workers: int) -> Iterator[tuple[Project, str]]:
    """Yield each watched worker's project and name; ten share a project, one after another."""
    for number in range(workers):
        if number % 10 == 0:
            project = Project()
        yield project, f"w{number}"


def median_delay(workers: int, falls_at: int, gold: bool, seed: int) -> float:
    """Return the median number of labels from a fall to its alert. A miss counts as endless."""
    random = Random(seed)
    accuracies = [STEADY] * falls_at + [FALLEN] * FOLLOWED_FOR
    delays = []
    for project, worker in projects(workers):
        alerts = drift_alerts(project, worker, accuracies, gold, random)
        delays.append(next((given - falls_at for given in alerts if given > falls_at), inf))
    return median(delays)


def false_alerts(workers: int, labels: int, gold: bool, seed: int) -> int:
    """Return how many steady workers get a drift alert."""
    random = Random(seed)
    return sum(
        any(drift_alerts(project, worker, [STEADY] * labels, gold, random))
        for project, worker in projects(workers)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for judge, gold in ("gold", True), ("peers", False):
        for falls_at in 100, 200, 500:
            delay = median_delay(options.workers, falls_at, gold, options.seed)
            print(f"{judge}: a fall after {falls_at} labels is flagged in a median of {delay}")
        flagged = false_alerts(options.workers, 1000, gold, options.seed)
        print(f"{judge}: {flagged} of {options.workers} steady workers flagged", flush=True)


if __name__ == "__main__":
    main()
