"""The CPU and memory of `streamer replay` on each kind of label, beside classes and beside a peer.

    python -m benchmarks.kinds_speed [--labels 20000 200000] [--only tags text]

Each run is a process of its own, so start-up counts. A replay judges every label as it comes, and
writes all its files; a peer merges the labels once.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

LABELS_AN_ITEM = 5
KINDS = {  # the scale, the options of `streamer simulate`, and the peer
    "classes": ("nominal", [], "crowd-kit's DawidSkene"),
    "20 classes": ("nominal", ["--classes", "20"], "crowd-kit's DawidSkene"),
    "100 classes": ("nominal", ["--classes", "100"], "crowd-kit's DawidSkene"),
    "numbers": ("numeric", [], "a median"),
    "tags": ("tags", [], "a vote"),
    "spans": ("spans", [], "a vote"),
    "boxes": ("boxes", [], "a vote"),
    "pairs": ("pair", [], "crowd-kit's NoisyBradleyTerry"),
    "rankings": ("ranking", [], "a Borda count"),
    "text": ("text", [], "crowd-kit's ROVER"),
}


def cost(*arguments: object, stdout=subprocess.DEVNULL) -> tuple[float, float]:
    """Run a module, and return its seconds of CPU and its peak memory in MB."""
    child = subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stdout=stdout)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def write_labels(folder: Path, kind: str, labels: int) -> Path:
    (scale, options, _), path = KINDS[kind], folder / f"{kind}-{labels}.jsonl"
    if not path.exists():
        with path.open("w") as file:
            items = labels // LABELS_AN_ITEM
            cost("streamer", "simulate", "--scale", scale, "--items", items, *options, stdout=file)
    return path


def replay(folder: Path, kind: str, labels: int) -> tuple[float, float]:
    return cost("streamer", "replay", write_labels(folder, kind, labels), "--out", folder / "out")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, nargs="+", default=[20_000, 200_000])
    parser.add_argument("--only", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--rounds", type=int, default=1, help="the medians of so many")
    given = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"  # idle numeric threads spin
    print("| Kind | Labels | CPU | Over classes | Memory | Peer | Over the peer | Its memory |")
    print("|---|--:|--:|--:|--:|---|--:|--:|")
    with TemporaryDirectory() as name:
        folder = Path(name)
        for kind in dict.fromkeys(["classes", *given.only]):
            replay(folder, kind, 500)  # it compiles
        for labels in given.labels:
            for kind in given.only:
                (scale, _, peer), rounds = KINDS[kind], []
                for _ in range(given.rounds):  # side by side, since a machine's speed drifts
                    own, own_mb = replay(folder, kind, labels)
                    classes = own if kind == "classes" else replay(folder, "classes", labels)[0]
                    file = write_labels(folder, kind, labels)
                    theirs, their_mb = cost("benchmarks.kinds_peers", scale, file)
                    rounds.append((own, own / classes, own_mb, own / theirs, their_mb))
                own, over_classes, own_mb, over_peer, their_mb = map(
                    median, zip(*rounds, strict=True)
                )
                print(
                    f"| {kind} | {labels:,} | {own:.1f} s | {over_classes:.1f} | {own_mb:.0f} MB "
                    f"| {peer} | {over_peer:.1f} | {their_mb:.0f} MB |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
