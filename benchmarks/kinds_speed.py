"""The CPU and memory of `streamer replay` on each kind of label, beside classes and beside a peer.

    python -m benchmarks.kinds_speed [--labels 20000 200000] [--only tags text] [--no-peers]

Each run is a process of its own, so start-up counts. A replay judges every label as it comes, and
writes all its files; a peer merges the labels once.
"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

LABELS_AN_ITEM, GOLD_SHARE = 5, 0.02
KINDS = {  # the scale, the simulator's classes, and the peer
    "classes": ("nominal", 4, "crowd-kit's DawidSkene"),
    "20 classes": ("nominal", 20, "crowd-kit's DawidSkene"),
    "100 classes": ("nominal", 100, "crowd-kit's DawidSkene"),
    "numbers": ("numeric", 4, "a median"),
    "tags": ("tags", 4, "a vote"),
    "spans": ("spans", 4, "a vote"),
    "boxes": ("boxes", 4, "a vote"),
    "pairs": ("pair", 4, "crowd-kit's NoisyBradleyTerry"),
    "rankings": ("ranking", 4, "a Borda count"),
    "text": ("text", 4, "crowd-kit's ROVER"),
}
_WARM_UP = "from streamer.core.warm_up import warm_up; warm_up(every_kind=True)"


def cost(*arguments: object) -> tuple[float, float]:
    """Run a module, and return its seconds of CPU and its peak memory in MB."""
    child = subprocess.Popen(
        [sys.executable, "-m", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def write_labels(folder: Path, kind: str, labels: int) -> Path:
    path = folder / f"{kind}-{labels}.jsonl"
    if not path.exists():
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory would start from this one's
            pool.submit(_simulate, path, *KINDS[kind][:2], labels // LABELS_AN_ITEM).result()
    return path


def _simulate(path: Path, scale: str, classes: int, items: int) -> None:
    import msgspec

    from streamer.simulate.crowd import simulate

    crowd = simulate(1, scale=scale, classes=classes, items=items, gold_share=GOLD_SHARE)
    path.write_bytes(msgspec.json.Encoder().encode_lines(crowd.events))


def replay(folder: Path, kind: str, labels: int) -> tuple[float, float]:
    return cost("streamer", "replay", write_labels(folder, kind, labels), "--out", folder / "out")


def row_of(folder: Path, kind: str, labels: int, classes_s: float, with_peer: bool) -> str:
    (scale, _, peer), (own_s, own_mb) = KINDS[kind], replay(folder, kind, labels)
    over_classes = 1 if kind == "classes" else own_s / classes_s
    row = f"| {kind} | {labels:,} | {own_s:.1f} s | {over_classes:.1f} | {own_mb:.0f} MB |"
    if not with_peer:
        return row + " | | |"
    peer_s, peer_mb = cost("benchmarks.kinds_peers", scale, write_labels(folder, kind, labels))
    return row + f" {peer} | {own_s / peer_s:.1f} | {peer_mb:.0f} MB |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, nargs="+", default=[20_000, 200_000])
    parser.add_argument("--only", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--no-peers", action="store_true")
    given = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"  # idle numeric threads spin
    subprocess.run([sys.executable, "-c", _WARM_UP], check=True)
    print("| Kind | Labels | CPU | Over classes | Memory | Peer | Over the peer | Its memory |")
    print("|---|--:|--:|--:|--:|---|--:|--:|")
    with TemporaryDirectory() as name:
        for labels in given.labels:
            classes_s = median(replay(Path(name), "classes", labels)[0] for _ in range(3))
            for kind in given.only:
                print(row_of(Path(name), kind, labels, classes_s, not given.no_peers), flush=True)


if __name__ == "__main__":
    main()
