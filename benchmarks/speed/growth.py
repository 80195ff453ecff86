"""The engine's CPU per label as one project grows, and its longest pause."""

import resource
from collections.abc import Iterator
from itertools import islice
from time import perf_counter, process_time

from benchmarks.speed.figures import Figure
from benchmarks.speed.workload import BLOCK, OVERLAP, blocks
from streamer.core.api.events import Label
from streamer.core.project import Project

BASE = 100_000  # labels


def measure(labels: int) -> Iterator[Figure]:
    project, block_cpu_s, longest_s = Project(), [], 0.0
    for gold, votes in islice(blocks(), labels // BLOCK):
        cpu_started, before = process_time(), perf_counter()
        for event in (*gold, *votes):
            project.apply(event)
            now = perf_counter()
            longest_s, before = max(longest_s, now - before), now
        block_cpu_s.append(process_time() - cpu_started)

    def micros(start: int, end: int) -> float:
        return sum(block_cpu_s[start // BLOCK : end // BLOCK]) / (end - start) * 1e6

    base = min(BASE, labels)
    yield Figure(f"Engine CPU per label, first {base:,}", f"{micros(0, base):.1f} µs")
    for size in sorted(n for n in {10 * BASE, labels} if base < n <= labels):
        ratio, last = micros(0, size) / micros(0, base), micros(size - BASE, size)
        yield Figure(
            f"Engine CPU per label, first {size:,}",
            f"{ratio:.2f} times that ({micros(0, size):.1f} µs; {last:.1f} in the last {BASE:,})",
            "at most 1.3 times",
            ratio <= 1.3,
        )
    yield Figure(f"Longest pause, in {project.refits:,} refits", f"{longest_s * 1000:.0f} ms")
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    yield Figure(f"Engine peak memory at {labels:,} labels", f"{peak_mb:,.0f} MB")
    yield _late_label(project)


def _late_label(project: Project) -> Figure:
    """An early item that was left in doubt should become surer of an answer that gets a vote."""
    old = (project.item(f"item-{n}") for n in range(BLOCK // OVERLAP))
    before = min(filter(None, old), key=lambda row: row.confidence)
    best = max(project.workers(), key=lambda worker: worker.accuracy_low)
    project.apply(Label(before.item, best.worker, before.label))
    after = project.item(before.item)
    assert after is not None
    return Figure(
        "A late label for one of the first items",
        f"confidence {before.confidence:.2f}, then {after.confidence:.2f}",
        "it counts",
        after.labels == before.labels + 1 and after.confidence > before.confidence,
    )
