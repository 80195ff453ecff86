"""The engine's CPU per label as one project grows, and its longest pause."""

import resource
from collections.abc import Iterator
from itertools import islice
from random import Random
from statistics import median
from time import perf_counter, process_time

from benchmarks.speed.figures import Figure
from benchmarks.speed.workload import BLOCK, CLASSES, OVERLAP, blocks
from streamer.core.api.events import Gold, Label, Refresh
from streamer.core.project import Project
from streamer.core.warm_up import warm_up

BASE = 100_000  # labels
BATCH = 500
VIEWS = 20, 200


def measure(labels: int) -> Iterator[Figure]:
    warm_up()
    project, block_cpu_s, correction_s, longest_s = Project(), [], [], 0.0
    for gold, votes in islice(blocks(), labels // BLOCK):
        cpu_started, before = process_time(), perf_counter()
        events = [*gold, *votes]
        for start in range(0, len(events), BATCH):
            project.apply_many(events[start : start + BATCH], alerts_only=True)
            now = perf_counter()
            longest_s, before = max(longest_s, now - before), now
        block_cpu_s.append(process_time() - cpu_started)
        if project.labels in (labels // 10, labels):
            correction_s.append(_correction_s(project, gold))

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
    few, many = (_views_cpu_s(views) for views in VIEWS)
    yield Figure(
        f"{VIEWS[1]} views of the same items",
        f"{many / few:.1f} times the CPU of {VIEWS[0]}",
        f"at most {VIEWS[1] // VIEWS[0]} times",
        many <= few * VIEWS[1] / VIEWS[0],
    )
    if len(correction_s) == 2:
        small, large = correction_s
        yield Figure(
            f"Correcting a gold answer at {labels:,} labels",
            f"{large / small:.2f} times the CPU at a tenth of them ({large * 1e6:,.0f} µs)",
            "at most 2 times",
            large <= 2 * small,
        )


def _views_cpu_s(views: int) -> float:
    """Return the CPU for 100 items, on each of which five of twenty workers answer every view."""
    random, labels = Random(1), []
    for item in range(100):
        truths = random.choices(CLASSES, k=views)
        for worker in random.sample(range(20), OVERLAP):
            said = (each if random.random() < 0.8 else random.choice(CLASSES) for each in truths)
            labels += (Label(item, worker, each, f"v{at}") for at, each in enumerate(said))
    started = process_time()
    Project().apply_many([*labels, Refresh()], alerts_only=True)
    return process_time() - started


def _correction_s(project: Project, gold: list[Gold]) -> float:
    """Return the median CPU of changing a gold answer, each of which is then put back."""
    taken = []
    for each in gold:
        for label in (CLASSES[each.label == CLASSES[0]], each.label):
            started = process_time()
            project.apply(Gold(each.item, label))
            taken.append(process_time() - started)
    return median(taken)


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
