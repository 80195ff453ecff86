"""What following a worker over time costs for each label, against a plain river pipeline.

python -m benchmarks.timeline_cost
"""

from collections.abc import Callable
from random import Random
from time import process_time

import msgspec
from river import linear_model, preprocessing

from streamer.core.api.policy import Policy
from streamer.core.timeline import CrowdTimeline, WorkerTimeline

LABELS, WORKERS, REPEATS = 50_000, 50, 5


def microseconds(run: Callable[[], object]) -> float:
    """Return the least processor time for a label, over several runs."""
    times = []
    for _ in range(REPEATS):
        started = process_time()
        run()
        times.append(process_time() - started)
    return min(times) / LABELS * 1e6


def main() -> None:
    random = Random(1)
    labels = [
        (random.randrange(WORKERS), random.randrange(2), random.betavariate(1.7, 0.3))
        for _ in range(LABELS)
    ]

    def follow() -> WorkerTimeline:
        crowd = CrowdTimeline(Policy())
        workers = [WorkerTimeline(crowd) for _ in range(WORKERS)]
        for event, (number, code, right) in enumerate(labels):
            worker = workers[number]
            worker.scored(worker.labelled(code, 0, 3.0), right, 0.8, False, 0.85)
            worker.plan_gold("worker", event, False, 0.0)
        return workers[0]

    def pipeline() -> None:
        model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
        for _, code, right in labels:
            model.learn_one(dict.fromkeys(range(11), right), bool(code))

    ours, theirs = microseconds(follow), microseconds(pipeline)
    print(f"forecast, drift, speeding and schedule: {ours:.1f} us a label")
    print(f"river, scaler and regression on 11 features: {theirs:.1f} us ({ours / theirs:.2f}x)")
    print(f"a worker's stored form: {len(msgspec.msgpack.encode(follow().state())):,} bytes")


if __name__ == "__main__":
    main()
