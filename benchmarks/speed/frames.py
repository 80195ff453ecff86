"""`streamer.aggregate` and `streamer.Aggregator` beside crowd-kit, on the same DataFrame."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from crowdkit.aggregation import DawidSkene

from benchmarks.speed.figures import Figure
from benchmarks.speed.replay import write_files
from benchmarks.speed.workload import BLOCK
from streamer import Aggregator, aggregate

SMALLEST = 100_000  # labels


def measure(labels: int) -> Iterator[Figure]:
    with TemporaryDirectory() as name:
        table = pd.read_csv(write_files(Path(name), labels)[0]).rename(columns={"item": "task"})
    own = {"Aggregator().fit_predict": Aggregator().fit_predict, "aggregate": aggregate}
    for run in (DawidSkene().fit_predict, *own.values()):
        run(table.head(BLOCK))  # so that neither side is timed loading its code
    for size in sorted({min(SMALLEST, labels), labels}):
        peer_s = _cost(DawidSkene().fit_predict, table.head(size))
        for name, run in own.items():
            own_s = _cost(run, table.head(size))
            yield Figure(
                f"`{name}` on {size:,} labels: CPU",
                f"{own_s / peer_s:.2f} times crowd-kit ({own_s:.1f} s and {peer_s:.1f} s)",
                "under 1" if size >= SMALLEST else "",
                own_s < peer_s if size >= SMALLEST else None,
            )


def _cost(run: Callable[[pd.DataFrame], object], table: pd.DataFrame) -> float:
    started = time.process_time()
    run(table)
    return time.process_time() - started
