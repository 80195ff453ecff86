"""`streamer replay` beside crowd-kit, on the same file."""

import csv
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.speed.figures import Figure
from benchmarks.speed.workload import BLOCK, blocks

ROUNDS = 5  # after one that is not counted: it compiles, and fills the machine's caches


class Cost(NamedTuple):
    cpu_s: float  # start-up included
    peak_mb: float


def measure(labels: int) -> Iterator[Figure]:
    with TemporaryDirectory() as name:
        file, gold = write_files(Path(name), labels)
        _, *rounds = (
            (
                _cost("benchmarks.speed.peers", "crowd_kit", file),
                _replay(labels, file, gold),
                _replay(labels, file, gold, "--batch"),
            )
            for _ in range(1 + ROUNDS)
        )
    peer, live, batch = zip(*rounds, strict=True)
    yield _cpu(f"Replay of {labels:,} labels: CPU", live, peer, at_most=1)
    yield Figure(
        f"Replay of {labels:,} labels: peak memory",
        f"{_peak_mb(live):.0f} MB (crowd-kit {_peak_mb(peer):.0f} MB)",
        "under 700 MB",
        _peak_mb(live) < 700,
    )
    yield _cpu("The same with --batch: CPU", batch, peer, at_most=0.5)
    batch_mb = _peak_mb(batch)
    yield Figure(
        "The same with --batch: peak memory", f"{batch_mb:.0f} MB", "under 600 MB", batch_mb < 600
    )


def _cpu(work: str, own: Sequence[Cost], peer: Sequence[Cost], at_most: float) -> Figure:
    ratios = [ours.cpu_s / theirs.cpu_s for ours, theirs in zip(own, peer, strict=True)]
    own_s, peer_s = (median(cost.cpu_s for cost in costs) for costs in (own, peer))
    return Figure(
        work,
        f"{median(ratios):.2f} times crowd-kit, from {min(ratios):.2f} to {max(ratios):.2f} "
        f"({own_s:.1f} s and {peer_s:.1f} s)",
        f"at most {at_most} times",
        median(ratios) <= at_most,
    )


def _peak_mb(costs: Sequence[Cost]) -> float:
    return max(cost.peak_mb for cost in costs)


def _replay(labels: int, file: Path, gold: Path, *flags: str) -> Cost:
    out = file.with_name("out")
    cost = _cost("streamer", "replay", file, "--gold", gold, "--out", out, *flags)
    if (used := json.loads((out / "summary.json").read_text())["labels_used"]) != labels:
        raise RuntimeError(f"the replay used {used:,} of {labels:,} labels")
    return cost


def write_files(folder: Path, count: int) -> tuple[Path, Path]:
    """Write the labels and the gold, and return their paths."""
    paths = folder / "labels.csv", folder / "gold.csv"
    with open(paths[0], "w", newline="") as one, open(paths[1], "w", newline="") as other:
        label_rows, gold_rows = csv.writer(one), csv.writer(other)
        label_rows.writerow(["item", "worker", "label", "time", "seconds"])
        gold_rows.writerow(["item", "truth"])
        for gold, labels in islice(blocks(), count // BLOCK):
            gold_rows.writerows((g.item, g.label) for g in gold)
            label_rows.writerows((v.item, v.worker, v.label, v.time, v.seconds) for v in labels)
    return paths


def _cost(module: str, *arguments: str | Path) -> Cost:
    """Run a module as a process of its own."""
    child = subprocess.Popen([sys.executable, "-m", module, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
