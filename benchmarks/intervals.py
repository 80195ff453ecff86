"""How often a number's 95% interval holds the truth, with and without a few known answers.

    python -m benchmarks.intervals DATA/emotion

The folder has labels.csv (item, worker, label, view) and truth.csv (item, view, truth).
"""

import argparse
import csv
from pathlib import Path
from random import Random
from statistics import fmean

from streamer import Gold, Project, Refresh, Ruling


def coverage(pages: dict[str, bytes], truths: dict, known: list) -> tuple[float, float]:
    """Return the share of the other cells whose interval holds the truth, and the mean width."""
    project = Project.restore(pages)
    project.apply_many([*known, Refresh()])
    rows = [row for row in project.consensus() if not (row.gold or row.ruled)]
    held = fmean(row.low <= float(truths[row.item, row.view]) <= row.high for row in rows)
    return held, fmean(row.high - row.low for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--known", type=int, default=10, help="items, drawn at random")
    parser.add_argument("--draws", type=int, default=20)
    options = parser.parse_args()
    project = Project(policy={"scale": "numeric"})
    with open(options.folder / "labels.csv") as labels, open(options.folder / "truth.csv") as truth:
        project.apply_many(csv.DictReader(labels))
        truths = {(row["item"], row["view"]): row["truth"] for row in csv.DictReader(truth)}
    pages, items = project.snapshot(), sorted({item for item, _ in truths})
    print("No known answer: {:.0%} held, {:.0f} wide".format(*coverage(pages, truths, [])))
    for kind, fields in (Gold, {}), (Ruling, {"by": "expert"}):
        found = []
        for seed in range(options.draws):
            drawn = set(Random(seed).sample(items, options.known))
            known = [kind(i, label, v, **fields) for (i, v), label in truths.items() if i in drawn]
            found.append(coverage(pages, truths, known))
        held, width = map(fmean, zip(*found, strict=True))
        print(f"{kind.__name__} on {options.known} items: {held:.0%} held, {width:.0f} wide")


if __name__ == "__main__":
    main()
