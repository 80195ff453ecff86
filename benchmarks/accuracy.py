"""Consensus and bans on public data, beside majority vote and crowd-kit's Dawid-Skene.

    python -m benchmarks.accuracy DATA/classes/*

Each folder has labels.csv (item, worker, label, and perhaps view) and truth.csv (item, truth).
The engine runs with the default policy and no gold, and never sees the truth.
"""

import argparse
from pathlib import Path

import pandas as pd
from crowdkit.aggregation import DawidSkene
from sklearn.metrics import cohen_kappa_score

from streamer import Label, Project, Refresh

JUDGED_FROM = 20  # labels with a truth
GOOD, BAD = 0.4, 0.1  # Cohen's kappa against the truth
SHARES = ["majority", "Dawid-Skene", "streamer", "calibration error"]


def read(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    table["view"] = table.get("view", "")
    return table.assign(task=table["item"] + "\n" + table["view"])


def replay(labels: pd.DataFrame) -> tuple[Project, pd.DataFrame]:
    project, given = Project(), labels[["item", "worker", "label", "view"]].to_numpy()
    project.apply_many([*(Label(*row) for row in given), Refresh()], alerts_only=True)
    rows = {f"{c.item}\n{c.view}": (c.label, c.confidence) for c in project.consensus()}
    return project, pd.DataFrame.from_dict(rows, "index", columns=["label", "confidence"])


def majority_accuracy(votes: pd.DataFrame, truth: pd.Series) -> float:
    """Ties are split."""
    counts = votes.groupby(["task", "label"]).size()
    top = counts[counts == counts.groupby("task").transform("max")].reset_index()
    return (top["label"] == top["task"].map(truth)).groupby(top["task"]).mean()[truth.index].mean()


def count_bans(project: Project, votes: pd.DataFrame, truth: pd.Series) -> dict[str, int]:
    counts = dict.fromkeys(
        ["good", "good banned", "bad", "bad banned", "bad labels", "prevented"], 0
    )
    for name, own in votes[votes["task"].isin(truth.index)].groupby("worker"):
        if len(own) >= JUDGED_FROM:
            kappa = cohen_kappa_score(own["label"], own["task"].map(truth))
            record = project.worker(name)
            if kappa >= GOOD:
                counts["good"] += 1
                counts["good banned"] += record.banned_at is not None
            elif not kappa >= BAD:  # it is NaN if the worker and the truth are both constant
                counts["bad"] += 1
                counts["bad banned"] += record.banned_at is not None
                counts["bad labels"] += record.labels
                counts["prevented"] += record.labels - (record.banned_at or record.labels)
    return counts


def measure(folder: Path) -> dict[str, float]:
    labels, truth = read(folder / "labels.csv"), read(folder / "truth.csv")
    votes = labels.drop_duplicates(["task", "worker"], keep="last")[["task", "worker", "label"]]
    truth = truth[truth["task"].isin(votes["task"])].set_index("task")["truth"]
    project, found = replay(labels)
    found = found.loc[truth.index]
    gaps = found["confidence"] - (found["label"] == truth)
    bins = (found["confidence"] * 10).astype(int).clip(upper=9)
    shares = (
        majority_accuracy(votes, truth),
        (DawidSkene().fit_predict(votes)[truth.index] == truth).mean(),
        (found["label"] == truth).mean(),
        gaps.groupby(bins).sum().abs().sum() / len(truth),
    )
    return dict(zip(SHARES, shares, strict=True)) | count_bans(project, votes, truth)


def line(name: str, shares: pd.Series, counts: pd.Series) -> str:
    bans = (f"{counts[f'{kind} banned']:.0f} of {counts[kind]:.0f}" for kind in ("good", "bad"))
    return f"| {' | '.join([name, *(f'{shares[column]:.3f}' for column in SHARES), *bans])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    folders = parser.parse_args().folders
    table = pd.DataFrame({folder.name: measure(folder) for folder in folders}).T
    print(f"| set | {' | '.join(SHARES)} | good banned | bad banned |\n{'|---' * 7}|")
    for name, row in table.iterrows():
        print(line(name, row, row))
    total = table.sum()
    print(line("**mean, total**", table.mean(), total))
    print(f"\nBad workers' labels after their ban: {total['prevented'] / total['bad labels']:.3f}")


if __name__ == "__main__":
    main()
