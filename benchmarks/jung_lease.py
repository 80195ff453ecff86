"""Table 1 of Jung and Lease (2015): how well is a worker's next label foreseen?

    python -m benchmarks.jung_lease DATA/trec-rf10 --classes 0=0,1=1,2=1
    python -m benchmarks.jung_lease DATA/medical

Every model predicts before it learns, for the same workers, from their 11th label on.
"""

import argparse
import csv
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

from streamer.core.api.events import Gold, Label
from streamer.core.project import Project
from streamer.methods.temporal.jung_lease import (
    FIRST_GOLD,
    ORACLE,
    VARIANTS,
    PaperForecast,
    Variant,
)

MIN_LABELS = 20
PERIODIC = VARIANTS["PER"]
PAPER = {15: 0.618, 30: 0.691, 60: 0.791}  # accuracy of PER+LB+GD, on its own 49 workers
Forecasts = dict[str, list[float]]  # by worker, one before each label


class Row(NamedTuple):
    """A label on an item whose truth is known."""

    item: str
    view: str
    worker: str
    label: str
    truth: str
    topic: str = ""
    seconds: float | None = None
    time: float | None = None


def read_rows(folder: Path, classes: dict[str, str] | None) -> list[Row]:
    """Return each worker's first label on each item with a truth, in file order."""

    def rename(label: str | None) -> str | None:
        return classes.get(label or "") if classes else label

    with (folder / "truth.csv").open() as file:
        truths = {(row["item"], row.get("view", "")): row["truth"] for row in csv.DictReader(file)}
    rows: dict[tuple[str, str, str], Row] = {}
    with (folder / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            key = row["item"], row.get("view", ""), row["worker"]
            label, truth = rename(row["label"]), rename(truths.get(key[:2]))
            if label and truth:
                seconds = float(row["seconds"]) if row.get("seconds") else None
                when = datetime.fromisoformat(row["time"] + "Z") if row.get("time") else None
                time = when.timestamp() if when else None
                rows.setdefault(key, Row(*key, label, truth, row.get("topic", ""), seconds, time))
    return list(rows.values())


def by_worker(rows: Iterable[Row], least: int) -> dict[str, list[Row]]:
    """Return the labels of each worker who gave at least so many."""
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.worker].append(row)
    return {worker: own for worker, own in grouped.items() if len(own) >= least}


def beta_mean(rows: list[Row], gold: int) -> list[float]:
    """Forecast by the mean of Beta(1 + right, 1 + wrong) over periodic gold."""
    gold_at = PERIODIC.gold_positions(gold, len(rows))
    forecasts, right, checked = [], 0, 0
    for position, row in enumerate(rows):
        forecasts.append((right + 1) / (checked + 2))
        if position in gold_at:
            right, checked = right + (row.label == row.truth), checked + 1
    return forecasts


def paper(rows: list[Row], gold: int, variant: Variant) -> list[float]:
    """Forecast by one of the paper's models."""
    gold_at = variant.gold_positions(gold, len(rows))
    model = PaperForecast(variant.soft_labels)
    codes: dict[object, int] = {}
    forecasts = []
    for position, row in enumerate(rows):
        forecasts.append(model.predict())
        code = codes.setdefault((row.view, row.label), len(codes))
        right = row.label == row.truth if position in gold_at else None
        model.learn(code, right, codes.setdefault(row.topic, len(codes)), row.seconds)
    return forecasts


def default(rows: list[Row], workers: dict[str, list[Row]], gold: int, peers: bool) -> Forecasts:
    """Forecast by a project's published records, given the same gold as the PER variants.

    A gold check is made on the worker's own copy of the item, so that its truth reaches nobody
    else. Without peers, every label is.
    """
    project = Project(policy={"bans": {"shadow": True}, "gold": {"schedule": "off"}})
    gold_at = {name: PERIODIC.gold_positions(gold, len(own)) for name, own in workers.items()}
    given: Counter[str] = Counter()
    forecasts: Forecasts = {name: [] for name in workers}
    for row in rows:
        if row.worker in workers:
            record = project.worker(row.worker)
            forecasts[row.worker].append(record.forecast if record else 0.5)
        is_gold = given[row.worker] in gold_at.get(row.worker, ())
        given[row.worker] += 1
        item = f"{row.item}/{row.worker}" if is_gold or not peers else row.item
        if is_gold:
            project.apply(Gold(item, row.truth, row.view))
        label = Label(item, row.worker, row.label, row.view, row.time, row.seconds, row.topic)
        project.apply(label)
    return forecasts


def compare(rows: list[Row], gold: int) -> dict[str, list[tuple[float, float]]]:
    """Return each model's accuracy and Brier score for each worker with at least `gold` labels."""
    workers = by_worker(rows, max(MIN_LABELS, gold))
    models: dict[str, Forecasts] = {
        "always right": {name: [1.0] * len(own) for name, own in workers.items()},
        "Beta mean": {name: beta_mean(own, gold) for name, own in workers.items()},
    }
    for title, variant in {**VARIANTS, "oracle": ORACLE}.items():
        models[title] = {name: paper(own, gold, variant) for name, own in workers.items()}
    models["default, no peers"] = default(rows, workers, gold, peers=False)
    models["default"] = default(rows, workers, gold, peers=True)
    return {
        title: [score(own, forecasts[name]) for name, own in workers.items()]
        for title, forecasts in models.items()
    }


def score(rows: list[Row], forecasts: list[float]) -> tuple[float, float]:
    """Return the accuracy and the Brier score of one worker's forecasts."""
    rights = (row.label == row.truth for row in rows)
    pairs = list(zip(forecasts, rights, strict=True))[FIRST_GOLD:]
    return (
        fmean((forecast >= 0.5) == right for forecast, right in pairs),
        fmean((forecast - right) ** 2 for forecast, right in pairs),
    )


def report(gold: int, scores: dict[str, list[tuple[float, float]]]) -> None:
    """Print one column of the table, with each Brier score's paired gap to the default's."""
    print(f"\n{gold} gold, {len(scores['default'])} workers")
    print(f"{'':18} accuracy   Brier  over the default (standard error)")
    for title, own in scores.items():
        gaps = [theirs[1] - ours[1] for theirs, ours in zip(own, scores["default"], strict=True)]
        accuracy, brier = map(fmean, zip(*own, strict=True))
        error = stdev(gaps) / len(gaps) ** 0.5
        print(f"{title:18} {accuracy:8.3f} {brier:7.4f} {fmean(gaps):+8.4f} ({error:.4f})")
    if gold in PAPER:
        print(f"{'paper, PER+LB+GD':18} {PAPER[gold]:8.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds labels.csv and truth.csv")
    parser.add_argument("--classes", help="OLD=NEW,...; a class that is not listed is left out")
    parser.add_argument("--gold", type=int, nargs="+", default=range(15, 61, 5))
    options = parser.parse_args()
    pairs = options.classes.split(",") if options.classes else ()
    rows = read_rows(options.folder, dict(pair.split("=") for pair in pairs))
    for gold in options.gold:
        report(gold, compare(rows, gold))


if __name__ == "__main__":
    main()
