"""The accuracy of `replay --batch` beside a plain replay. A folder has labels.csv and truth.csv."""

import argparse
from pathlib import Path
from statistics import fmean

from streamer.offline.feed import open_feed
from streamer.offline.replay import Replay


def accuracy(folder: Path, batch: bool) -> float:
    with open_feed(folder / "labels.csv") as feed:
        run = Replay(feed, batch=batch, truth=folder / "truth.csv")
    return run.scores["streamer"].accuracy or 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    folders = parser.parse_args().folders
    rows = {folder.name: (accuracy(folder, False), accuracy(folder, True)) for folder in folders}
    rows["**mean**"] = tuple(map(fmean, zip(*rows.values(), strict=True)))
    print("| set | live | batch | difference |\n|---|---|---|---|")
    for name, (live, batch) in rows.items():
        print(f"| {name} | {live:.4f} | {batch:.4f} | {batch - live:+.4f} |")


if __name__ == "__main__":
    main()
