"""`streamer replay` beside crowd-kit, on the same file."""

import csv
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.figures import Figure
from benchmarks.speed.workload import BLOCK, blocks


def measure(labels: int) -> Iterator[Figure]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        file, gold = write_files(folder, labels)
        peer_s, peer_mb = _cost("benchmarks.speed.peers", "crowd_kit", file)
        own_s, own_mb = _replay(labels, file, gold)
        batch_s, batch_mb = _replay(labels, file, gold, "--batch")
    yield Figure(
        f"Replay of {labels:,} labels: CPU",
        f"{own_s / peer_s:.2f} times crowd-kit ({own_s:.1f} s and {peer_s:.1f} s)",
        "at most 2.5 times",
        own_s <= 2.5 * peer_s,
    )
    yield Figure(
        f"Replay of {labels:,} labels: peak memory",
        f"{own_mb:.0f} MB (crowd-kit {peer_mb:.0f} MB)",
        "under 700 MB",
        own_mb < 700,
    )
    yield Figure(
        "The same with --batch: CPU",
        f"{batch_s / peer_s:.2f} times crowd-kit ({batch_s:.1f} s, in {batch_mb:.0f} MB)",
        "at most 0.5 times",
        batch_s <= 0.5 * peer_s,
    )


def _replay(labels: int, file: Path, gold: Path, *flags: str) -> tuple[float, float]:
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


def _cost(module: str, *arguments: str | Path) -> tuple[float, float]:
    """Run a module, and return its CPU seconds, start-up included, and its peak megabytes."""
    child = subprocess.Popen([sys.executable, "-m", module, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
