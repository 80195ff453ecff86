"""Run the speed benchmarks and print their figures as a Markdown table."""

import argparse
import os
import platform
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context

from benchmarks.speed.figures import Figure, table

PARTS = ("replay", "frames", "growth", "service", "scaling", "stalls")


def _measure(part: str, labels: int) -> list[Figure]:
    figures = []
    for figure in import_module(f"benchmarks.speed.{part}").measure(labels):
        print(f"{figure.work}: {figure.measured}", file=sys.stderr)
        figures.append(figure)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--labels", type=int, default=1_000_000, help="a multiple of 10,000")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    given = parser.parse_args()
    if given.labels <= 0 or given.labels % 10_000:
        parser.error("--labels must be a positive multiple of 10,000")
    os.environ["OMP_NUM_THREADS"] = "1"  # for the peers too: idle numeric threads spin
    for name in [name for name in os.environ if name.startswith("STREAMER_")]:
        if name != "STREAMER_CACHE":
            del os.environ[name]  # or simulated alerts would reach a real feed
    load, started, figures = os.getloadavg()[0], time.monotonic(), []
    for part in given.only:
        # A process each, so that no part's memory counts against the next.
        with ProcessPoolExecutor(1, get_context("fork")) as pool:
            figures += pool.submit(_measure, part, given.labels).result()
    print(table(figures))
    print(
        f"\n{os.cpu_count()} cores ({platform.machine()}), Python {platform.python_version()}, "
        f"load {load:.1f} at the start; the run took {time.monotonic() - started:,.0f} s."
    )


if __name__ == "__main__":
    main()
