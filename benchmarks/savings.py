"""What a backtest saves on public data, and what it leaves still to buy.

    python -m benchmarks.savings DATA/classes/*

Each folder has labels.csv and truth.csv. The policy is the default one, with no gold.
"""

import argparse
from pathlib import Path
from statistics import fmean

from streamer.formats.reading import Options
from streamer.offline.backtest import Backtest
from streamer.offline.feed import open_feed

COLUMNS = ["labels an item", "bought", "still to buy", "left open", "majority", "streamer"]


def measure(folder: Path) -> list[float]:
    with open_feed(folder / "labels.csv", Options()) as feed:
        test = Backtest(feed, truth=folder / "truth.csv")
    (plain, own), coming, items = test.outcomes, test.run.to_come, test.run.summary.distinct_items
    assert plain.score and own.score and plain.score.accuracy and own.score.accuracy
    shares = own.bought / plain.bought, coming.labels[0] / plain.bought, coming.items / items
    return [plain.bought / items, *shares, plain.score.accuracy, own.score.accuracy]


def line(name: str, figures: list[float]) -> str:
    forms = ".1f", ".0%", ".0%", ".0%", ".3f", ".3f"
    return f"| {name} | {' | '.join(map(format, figures, forms))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    print(f"| set | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 1)}|")
    rows = []
    for folder in parser.parse_args().folders:
        rows.append(measure(folder))
        print(line(folder.name, rows[-1]), flush=True)
    print(line("**mean**", [fmean(column) for column in zip(*rows, strict=True)]))


if __name__ == "__main__":
    main()
