"""What thirty rulings do for the items that nobody looked at, on public data.

    python -m benchmarks.rulings DATA/classes/*

Each folder has labels.csv and truth.csv, and the truth stands in for the expert. It is split in two
at random. The first thirty items of the queue in one half are ruled on, and the other half is
scored. Then thirty of the crowd's mistakes are corrected, and all other items are scored.
"""

import argparse
import csv
import random
from collections.abc import Collection
from pathlib import Path
from statistics import fmean

from streamer import Label, Project, Refresh, Ruling

RULINGS = 30


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def measure(folder: Path, splits: int) -> list[float]:
    truth = {row["item"]: row["truth"] for row in rows_of(folder / "truth.csv")}
    labels = [Label(r["item"], r["worker"], r["label"]) for r in rows_of(folder / "labels.csv")]
    project = Project()
    project.apply_many([*labels, Refresh()], alerts_only=True)
    pages, queue = project.snapshot(), [row.item for row in project.review()]

    def right_in(project: Project) -> set[str]:
        return {row.item for row in project.consensus() if row.label == truth.get(row.item)}

    def gain(ruled: list[str], scored: Collection[str]) -> float:
        copy = Project.restore(pages)
        copy.apply_many([*(Ruling(i, truth[i]) for i in ruled), Refresh()], alerts_only=True)
        return (len(right_in(copy) & {*scored}) - len(right & {*scored})) / len(scored)

    chance, right, gains = random.Random(0), right_in(project), []
    for _ in range(splits):
        half = set(chance.sample(sorted(truth), len(truth) // 2))
        for ruled in (half, truth.keys() - half):
            gains.append(gain([i for i in queue if i in ruled][:RULINGS], truth.keys() - ruled))
    wrong = sorted(truth.keys() - right)
    wrong = chance.sample(wrong, min(RULINGS, len(wrong)))
    return [len(right) / len(truth), fmean(gains), gain(wrong, truth.keys() - wrong)]


def line(name: str, figures: list[float]) -> str:
    return f"| {name} | {' | '.join(map(format, figures, ('.3f', '+z.3f', '+z.3f')))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--splits", type=int, default=3)
    given, rows = parser.parse_args(), []
    print("| set | accuracy | after 30 from the queue | after 30 corrections |\n|---|---|---|---|")
    for folder in given.folders:
        rows.append(measure(folder, given.splits))
        print(line(folder.name, rows[-1]), flush=True)
    print(line("**mean**", [fmean(column) for column in zip(*rows, strict=True)]))


if __name__ == "__main__":
    main()
