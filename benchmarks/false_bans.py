"""How often workers near the edge of acceptable are banned, under the default policy.

    python -m benchmarks.false_bans

Two classes. Each watched worker attends to a share of the items and guesses on the rest, and is
judged by four of forty steady peers. Attending, everyone is 95% right.
"""

import argparse
from random import Random

from streamer import Label, Project, Refresh

ACCURACY, PEERS, OVERLAP = 0.95, 40, 4


def bans(attention: float, workers: int, stay: int, seed: int) -> int:
    random, project = Random(seed), Project(policy={"bans": {"limit_share": 1}})
    labels = []
    for item in range(workers * stay):
        truth = random.randrange(2)
        for peer in random.sample(range(PEERS), OVERLAP):
            labels.append(Label(item, f"peer{peer}", truth ^ (random.random() > ACCURACY)))
        accuracy = ACCURACY if random.random() < attention else 0.5
        labels.append(Label(item, item // stay, truth ^ (random.random() > accuracy)))
    project.apply_many([*labels, Refresh()], alerts_only=True)
    return sum(project.worker(worker).banned_at is not None for worker in range(workers))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1_000)
    parser.add_argument("--stay", type=int, default=200, help="labels from each")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for attention, part in (0.7, 1), (0.5, 5), (0.3, 5):
        workers = options.workers // part
        banned = bans(attention, workers, options.stay, options.seed)
        accuracy = attention * ACCURACY + (1 - attention) / 2
        print(f"attention {attention:.0%}, accuracy {accuracy:.1%}: {banned} of {workers:,} banned")


if __name__ == "__main__":
    main()
