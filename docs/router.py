"""Take tasks from streamer, for a simulated crowd that works all at once.

Start `streamer run`, then run `python docs/router.py`. With tokens, set STREAMER_TOKEN to the send
token. `work` is the part that your own labelling tool needs.
"""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import streamer

CLASSES = ["cat", "dog", "fox", "owl"]
TRUTH = {f"img-{n}": random.Random(n).choice(CLASSES) for n in range(70)}
GOLD = dict(list(TRUTH.items())[60:])


def work(client: streamer.Client, worker: str) -> list[str]:
    """Label until there is nothing left for this worker, and return the items done."""
    done = []
    while True:
        task = client.next_task(worker)
        if task.item is not None:
            client.submit(worker, task.item, answer(worker, task.item))
            done.append(task.item)
        elif task.retry:
            time.sleep(0.2)
        else:
            if not task.allowed:
                print(f"refused {worker}: {task.reason}")
            return done


def answer(worker: str, item: str) -> str:
    """Stand in for a person who attends 95% of the time."""
    chance = random.Random(f"{worker} {item}")
    return TRUTH[item] if chance.random() < 0.95 else chance.choice(CLASSES)


def main() -> None:
    """Have twenty workers label sixty items."""
    with streamer.Client(project="router-example") as client, ThreadPoolExecutor(20) as pool:
        client.add_gold(GOLD)
        client.add_items(TRUTH)
        shifts = pool.map(lambda n: work(client, f"w{n}"), range(20))
        done = [item for shift in shifts for item in shift]
    tests = sum(item in GOLD for item in done)
    print(f"bought {len(done) - tests} labels for 60 items, and served {tests} gold")


if __name__ == "__main__":
    main()
