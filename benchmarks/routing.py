"""What handing out tasks through streamer buys, and how long a request takes.

    python -m benchmarks.routing labels [--items 2000] [--seeds 2]
    python -m benchmarks.routing plan [--items 400] [--seeds 10]
    python -m benchmarks.routing public-plan DATA/classes/{bluebird,dog,rte,weather}
    python -m benchmarks.routing latency [--items 10000 1000000] [--store redis]

`labels` runs simulated jobs to their end with `Project.next_task`. It compares twenty workers at
once with one at a time, and the labels and accuracy with majority vote on five labels an item from
the same crowd. `plan` reads the plan at two labels an item, and then finishes the job. `latency`
starts `streamer run`, registers the items, and times /v1/next while forty workers take tasks and
answer them, beside /health/live in the same run.
"""

import argparse
import random
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from statistics import fmean

import httpx
import numpy as np

from benchmarks.rulings import rows_of
from streamer import Client, Label
from streamer.core.api.policy import StoppingPolicy
from tests.routing.jobs import Job, plan_and_finish
from tests.servers import RedisCluster, RedisServer, wait_until
from tests.web.support import streamer_run

OVERLAP = 5
WORKERS = 20
Crowd = tuple[float, float, float, int]  # lowest and highest accuracy, share of spammers, classes
CROWDS: dict[str, Crowd] = {
    "60% to 95%, 4 classes": (0.6, 0.95, 0.0, 4),
    "70% to 95%, 2 classes": (0.7, 0.95, 0.0, 2),
    "70% to 95% and a fifth random, 4 classes": (0.7, 0.95, 0.2, 4),
    "70% to 95% and a fifth random, 2 classes": (0.7, 0.95, 0.2, 2),
}
ACCURACIES = (0.7, 0.8, 0.85, 0.95)
DEFAULT, LOWER, HIGHER = StoppingPolicy().confidence, (0.85, 0.75), (0.95, 0.97, 0.99, 0.998)


def job_of(seed: int, items: int, low: float, high: float, spam: float, classes: int) -> Job:
    spammers = round(spam * WORKERS)
    accuracies = np.linspace(low, high, WORKERS - spammers).tolist() + [1 / classes] * spammers
    return Job(seed, items, accuracies, classes)


def majority_accuracy(job: Job) -> float:
    chance, right = random.Random(job.seed), 0.0
    for item, truth in job.truth.items():
        votes = Counter(job.answer(w, item) for w in chance.sample(list(job.workers), OVERLAP))
        leaders = [label for label, count in votes.items() if count == max(votes.values())]
        right += (truth in leaders) / len(leaders)
    return right / job.items


def routed(
    crowd: Crowd, items: int, seeds: int, at_once: int, confidence: float = DEFAULT
) -> tuple[float, float]:
    """Return the mean labels an item, and the mean accuracy."""
    jobs = [job_of(seed, items, *crowd) for seed in range(seeds)]
    policy = {"stopping": {"confidence": confidence}}
    accuracy = fmean(job.accuracy(job.run(at_once, policy)) for job in jobs)
    return fmean(job.bought() / job.items for job in jobs), accuracy


def labels(items: int, seeds: int) -> None:
    print("| Crowd | At once / in turn | Majority of 5 | Default policy | To match majority |")
    print("|---|---|---|---|---|")
    for name, crowd in CROWDS.items():
        at_once, in_turn = (routed(crowd, 60, 4 * seeds, busy)[0] for busy in (WORKERS, 1))
        target = majority_accuracy(job_of(0, 20_000, *crowd))
        run = cache(partial(routed, crowd, items, seeds, WORKERS))
        cost, accuracy = run(DEFAULT)
        default, match = f"{accuracy:.3f} for {cost / OVERLAP:.0%}", "never"
        # Lower the confidence while the target is still met, or raise it until it is.
        is_met = accuracy >= target
        for confidence in (DEFAULT, *(LOWER if is_met else HIGHER)):
            cost, accuracy = run(confidence)
            if accuracy >= target:
                match = f"{accuracy:.3f} for {cost / OVERLAP:.0%}, at {confidence}"
            if (accuracy >= target) != is_met:
                break
        print(
            f"| {name} | {at_once / in_turn:.2f} | {target:.3f} | {default} | {match} |", flush=True
        )


def plan(items: int, seeds: int) -> None:
    print("| Classes | " + " | ".join(f"{accuracy:.0%} right" for accuracy in ACCURACIES) + " |")
    print("|---" * (len(ACCURACIES) + 1) + "|")
    close, covered = [], []
    for classes in (2, 3, 5, 10):
        cells = []
        for accuracy in ACCURACIES:
            jobs = (Job(seed, items, [accuracy] * 30, classes) for seed in range(seeds))
            runs = [plan_and_finish(job.offers()) for job in jobs]
            planned, took = fmean(p.labels for p, _ in runs), fmean(took for _, took in runs)
            cells.append(f"{planned:,.0f} / {took:,.0f}")
            close += [abs(p.labels - took) <= took / 4 for p, took in runs]
            covered += [p.labels_low <= took <= p.labels_high for p, took in runs]
        print(f"| {classes} | {' | '.join(cells)} |", flush=True)
    print(f"Of {len(close)} jobs: {sum(close)} within 25%, and {sum(covered)} within the range")


def public_plan(folders: list[Path]) -> None:
    print("| Set | Planned | Took |\n|---|---|---|")
    for folder in folders:
        offers = defaultdict(list)
        for row in rows_of(folder / "labels.csv"):
            offers[row["item"]].append(Label(row["item"], row["worker"], row["label"]))
        most = min(StoppingPolicy().max_labels, *map(len, offers.values()))
        found, took = plan_and_finish(offers, {"stopping": {"max_labels": most}})
        planned = f"{found.labels:,} ({found.labels_low:,} to {found.labels_high:,})"
        print(f"| {folder.name} | {planned} | {took:,} |", flush=True)


def latency(sizes: list[int], store: str, calls: int) -> None:
    print("| Items | next p50 | next p99 | live p50 | live p99 | p50 ratio |")
    print("|---|---|---|---|---|---|")
    for size in sizes:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            server = {"redis": RedisServer, "cluster": RedisCluster}.get(store)
            flags = ["--redis", stack.enter_context(server()).url] if server else []
            url = stack.enter_context(streamer_run(folder, *flags))
            client = stack.enter_context(Client(url))
            client.send({"type": "item", "item": f"i{n:07}"} for n in range(size))
            client.send([{"type": "refresh"}], wait=True)
            wait_until(lambda c=client, n=size: c.summary().registered == n, "the items", 1_800)
            bare = stack.enter_context(httpx.Client(base_url=url))
            taken = np.percentile(timed(client, bare, calls), [50, 99], axis=0).T
        cells = " | ".join(f"{ms:.1f} ms" for ms in taken.flat)
        print(f"| {size:,} | {cells} | {taken[0, 0] / taken[1, 0]:.1f} |", flush=True)


def timed(client: Client, bare: httpx.Client, calls: int) -> list[tuple[float, float]]:
    """Return the milliseconds of each request for a task, and of a call that does no work."""
    chance, held, taken = random.Random(0), {}, []
    for _ in range(calls):
        worker = f"w{chance.randrange(2 * WORKERS)}"
        if item := held.get(worker):
            truth = random.Random(item).randrange(4)
            client.submit(worker, item, truth if chance.random() < 0.85 else chance.randrange(4))
        began = time.perf_counter()
        held[worker] = client.next_task(worker).item
        between = time.perf_counter()
        bare.get("/health/live")
        taken.append((1000 * (between - began), 1000 * (time.perf_counter() - between)))
        if held[worker] is None:
            raise RuntimeError(f"{worker} got no task; register more items")
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parts = parser.add_subparsers(dest="part", required=True)
    first = parts.add_parser("labels")
    first.add_argument("--items", type=int, default=2_000)
    first.add_argument("--seeds", type=int, default=2)
    planning = parts.add_parser("plan")
    planning.add_argument("--items", type=int, default=400)
    planning.add_argument("--seeds", type=int, default=10)
    parts.add_parser("public-plan").add_argument("folders", nargs="+", type=Path)
    second = parts.add_parser("latency")
    second.add_argument("--items", type=int, nargs="+", default=[10_000, 1_000_000])
    second.add_argument("--store", choices=["sqlite", "redis", "cluster"], default="sqlite")
    second.add_argument("--calls", type=int, default=3_000)
    given = parser.parse_args()
    if given.part == "latency":
        latency(given.items, given.store, given.calls)
    elif given.part == "public-plan":
        public_plan(given.folders)
    else:
        {"labels": labels, "plan": plan}[given.part](given.items, given.seeds)


if __name__ == "__main__":
    main()
