"""The gold schedules in a closed loop: a router that serves gold when asked and obeys bans.

    python -m benchmarks.gold_schedule

Two classes and no overlap, so gold is the only evidence. Stays are geometric. Honest workers are
85% to 95% right, 15% of workers answer at random, and 5% start to at a random point of their stay.
"""

import argparse
from dataclasses import dataclass
from random import Random

from streamer.core.api.events import Gold, Label, Refresh
from streamer.core.project import Project

FLOOR = 0.8
MEAN_STAY = 500
GOLD_ITEMS = 400
RANDOM_SHARE, SLEEPER_SHARE = 0.15, 0.05


@dataclass
class Worker:
    """A simulated worker, who is the same under every schedule."""

    name: str
    accuracy: float
    stay: int
    turns_at: int  # labels before the first random one; `stay` if honest
    labels: int = 0


@dataclass
class Outcome:
    """What a schedule cost and what it caught."""

    labels: int = 0
    gold: int = 0
    bad_labels: int = 0  # random answers on items that are not gold
    honest: int = 0
    honest_ever_banned: int = 0
    honest_banned: int = 0  # at the end
    bad: int = 0
    bad_banned: int = 0


def recruit(number: int, random: Random) -> Worker:
    """Return the next worker to arrive."""
    stay = 1 + int(random.expovariate(1 / MEAN_STAY))
    kind, point = random.random(), random.randrange(stay)
    turns_at = 0 if kind < RANDOM_SHARE else point if kind < RANDOM_SHARE + SLEEPER_SHARE else stay
    return Worker(f"w{number}", random.uniform(0.85, 0.95), stay, turns_at)


def run(
    schedule: str, workers: int, seed: int, wrong_gold: float = 0.0, at_once: int = 100
) -> Outcome:
    """Let a crowd work, `at_once` at a time. A banned worker leaves for good."""
    random = Random(seed)
    crowd = [recruit(number, random) for number in range(workers)]
    project = Project(policy={"bans": {"accuracy_floor": FLOOR}, "gold": {"schedule": schedule}})
    truths = {f"g{number}": random.randrange(2) for number in range(GOLD_ITEMS)}
    wrong = set(random.sample(list(truths), round(wrong_gold * GOLD_ITEMS)))
    for item, truth in truths.items():
        project.apply(Gold(item, str(truth ^ (item in wrong))))

    outcome = Outcome()
    active, waiting = crowd[:at_once], crowd[at_once:]
    while active:
        seat = random.randrange(len(active))
        worker = active[seat]
        banned = project.is_banned(worker.name)
        if banned or worker.labels == worker.stay:
            outcome.honest_ever_banned += banned and worker.turns_at == worker.stay
            active[seat : seat + 1] = [waiting.pop()] if waiting else []
            continue
        gold = project.gold_for(worker.name)
        truth = truths[gold] if gold else random.randrange(2)
        is_bad = worker.labels >= worker.turns_at
        errs = random.random() > (0.5 if is_bad else worker.accuracy)
        project.apply(Label(gold or f"i{outcome.labels}", worker.name, str(truth ^ errs)))
        worker.labels += 1
        outcome.labels += 1
        outcome.gold += gold is not None
        outcome.bad_labels += is_bad and gold is None

    project.apply(Refresh())
    for worker in crowd:
        if worker.turns_at == worker.stay:
            outcome.honest += 1
            outcome.honest_banned += project.is_banned(worker.name)
        else:
            outcome.bad += 1
            outcome.bad_banned += project.is_banned(worker.name)
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1000)
    parser.add_argument("--at-once", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("schedule  wrong gold    labels   gold  bad labels  bad banned  honest banned (ever)")
    for schedule, wrong in ("periodic", 0), ("adaptive", 0), ("adaptive", 0.1), ("initial", 0):
        got = run(schedule, options.workers, options.seed, wrong, options.at_once)
        print(
            f"{schedule:9} {wrong:10.0%} {got.labels:9,} {got.gold / got.labels:6.2%}"
            f" {got.bad_labels:11,} {got.bad_banned:4} of {got.bad:3}"
            f" {got.honest_banned:3} of {got.honest:,} ({got.honest_ever_banned})",
            flush=True,
        )


if __name__ == "__main__":
    main()
