"""Spans, boxes, tags and pairs, beside one worker, a vote, and crowd-kit's Bradley-Terry models.

    python -m benchmarks.kinds DATA/spans/* DATA/boxes/* DATA/pairs/*

Each folder has labels.jsonl and truth.jsonl (item, truth), and its parent is named after the kind.
With no folder, it runs on simulated crowds, or those --parts of them. The engine runs live with the
default policy. It never sees the truth that scores it: with --gold, that share of the items is
given as gold and is not scored.
"""

import argparse
import json
import random
from collections import defaultdict
from itertools import product
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from crowdkit.aggregation import BradleyTerry, NoisyBradleyTerry
from msgspec.structs import replace

from benchmarks.kinds_peers import VOTES, overlap
from streamer import Gold, Label, Policy, Project, Refresh
from streamer.core.api.shapes import Span, parse_objects
from streamer.core.warm_up import warm_up
from streamer.simulate.crowd import simulate
from streamer.simulate.workers import SPAMMERS

SCALES = ("tags", "spans", "boxes", "pair")
BARS = (0.5, 1 / 3)  # an object is kept if more than this share of the votes have it


def hits(given: list, truth: list) -> list[bool]:
    """Say which objects are right. A span with a class must be exact; others overlap by half."""
    free, found = list(truth), []
    for shape in given:
        name = getattr(shape, "label", "")
        alike = [each for each in free if getattr(each, "label", "") == name]
        best = max(alike, key=lambda each: overlap(shape, each), default=None)
        needed = 1 if isinstance(shape, Span) and name else 0.5
        found.append(best is not None and overlap(shape, best) >= needed)
        if found[-1]:
            free.remove(best)
    return found


def f1(couples: list[tuple[list, list]]) -> float:
    right = sum(sum(hits(given, truth)) for given, truth in couples)
    return 2 * right / (sum(len(given) + len(truth) for given, truth in couples) or np.nan)


def calibration_error(chances: list[float], right: list[bool]) -> float:
    bins = np.minimum((np.array(chances) * 10).astype(int), 9)
    return np.abs(np.bincount(bins, np.array(chances) - right)).sum() / len(bins)


def score_objects(scale: str, labels: list[Label], truth: dict, project: Project) -> dict:
    truth = {item: parse_objects(scale, text) for item, text in truth.items()}
    votes, found = defaultdict(list), {item: project.item(item) for item in truth}
    for label in labels:
        votes[label.item].append(parse_objects(scale, label.label))
    ours = [(parse_objects(scale, found[item].label), true) for item, true in truth.items()]
    row = {"one worker": f1([(vote, truth[item]) for item in truth for vote in votes[item]])}
    for bar in BARS:
        started = process_time()
        voted = [(VOTES[scale](votes[item], bar), true) for item, true in truth.items()]
        row["peer CPU"], row[f"vote over {bar:.0%}"] = process_time() - started, f1(voted)
    return row | {
        "streamer": f1(ours),
        "error, objects": calibration_error(
            [chance for each in found.values() for chance in each.object_confidences],
            [hit for couple in ours for hit in hits(*couple)],
        ),
        "error, answers": calibration_error(
            [each.confidence for each in found.values()],
            [not f1([couple]) < 0.95 for couple in ours],  # NaN if both are empty
        ),
    }


def score_pairs(labels: list[Label], truth: dict, project: Project) -> dict:
    fields = ["item", "worker", "left", "right", "label"]
    table = pd.DataFrame([[getattr(each, f) for f in fields] for each in labels], columns=fields)
    scored = table[table["item"].isin(truth)]
    right = scored["label"] == scored["item"].map(truth)
    counts = scored.groupby(["item", "label"]).size()
    top = counts[counts == counts.groupby("item").transform("max")].reset_index()
    voted = (top["label"] == top["item"].map(truth)).groupby(top["item"]).mean().mean()
    row, pairs = {"one worker": right.mean(), "vote": voted}, scored.drop_duplicates("item")
    for peer in (BradleyTerry(n_iter=100), NoisyBradleyTerry()):
        started = process_time()
        scores = peer.fit_predict(table[table["label"] != "tie"])  # they take no ties
        left_wins = pairs["left"].map(scores) >= pairs["right"].map(scores)
        winner = pairs["left"].where(left_wins, pairs["right"])
        row[type(peer).__name__] = (winner == pairs["item"].map(truth)).mean()
        row["peer CPU"] = process_time() - started
    found = [project.item(item) for item in truth]
    right = [each.label == truth[each.item] for each in found]
    error = calibration_error([each.confidence for each in found], right)
    return row | {"streamer": np.mean(right), "error, answers": error}


def measure(scale: str, labels: list[Label], truth: dict, gold: float) -> tuple[dict, Project]:
    known = random.Random(1).sample(sorted(truth), round(gold * len(truth)))
    project, started = Project(policy=Policy(scale=scale)), process_time()
    project.apply_many([*(Gold(item, truth[item]) for item in known), *labels, Refresh()])
    spent = process_time() - started
    truth = {item: text for item, text in truth.items() if item not in known and project.item(item)}
    if scale == "pair":
        row = score_pairs(labels, truth, project)
    else:
        row = score_objects(scale, labels, truth, project)
    return row | {"CPU / peer": spent / row.pop("peer CPU")}, project


def public(folder: Path, gold: float) -> dict:
    labels, truths = (
        map(json.loads, (folder / name).read_text().splitlines())
        for name in ("labels.jsonl", "truth.jsonl")
    )
    truth = {row["item"]: Gold(row["item"], row["truth"]).label for row in truths}
    scale = folder.parent.name.replace("pairs", "pair")
    row, project = measure(scale, [Label(**row) for row in labels], truth, gold)
    return row | {"banned": banned_of(project, [each.worker for each in project.workers()])}


def banned_of(project: Project, names: list[str]) -> str:
    return f"{sum(project.worker(name).banned_at is not None for name in names)} of {len(names)}"


def simulated(scale: str, seed: int, gold: float) -> dict:
    crowd = simulate(seed, scale=scale, items=600)
    labels = [event for event in crowd.events if isinstance(event, Label)]
    truth = {item: text for (item, _), text in crowd.truth.items()}
    row, project = measure(scale, labels, truth, gold)
    for title, wanted in (("spammers banned", True), ("others banned", False)):
        names = [name for name, kind in crowd.kinds.items() if (kind in SPAMMERS) == wanted]
        row[title] = banned_of(project, names)
    return row


def careless(scale: str, seed: int, gold: float) -> dict:
    """Half of the workers attend as seldom as the policy accepts. Else they guess, or idle."""
    crowd = simulate(seed, scale=scale, items=600, workers=60, spammers=0, biased=0)
    chance, labels, names = random.Random(seed), crowd.events[1:], list(crowd.kinds)
    project = Project(policy=Policy(scale=scale))
    for label in labels:
        place = names.index(label.worker)
        if place < 30 and chance.random() > project.policy.bans.attention:
            guess = chance.choice([label.left, label.right]) or chance.choice(labels).label
            label = replace(label, label=guess if place % 2 else label.left or "[]")
        project.apply_many([label], alerts_only=True)
    project.apply(Refresh())
    return {"careless": banned_of(project, names[:30]), "careful": banned_of(project, names[30:])}


def plan(scale: str, seed: int, gold: float) -> dict:
    """Read the plan after two labels an item, then label every open item until none is."""
    crowd = simulate(seed, scale=scale, items=200, workers=14, overlap=14, spammers=0, biased=0)
    unbought, project = defaultdict(list), Project(policy=Policy(scale=scale))
    for label in crowd.events[1:]:
        unbought[label.item].append(label)
    project.apply_many([*(own.pop() for own in unbought.values() for _ in range(2)), Refresh()])
    said, before = project.summary().plan, project.labels
    while wanted := [own.pop() for item, own in unbought.items() if project.needs_labels(item)]:
        project.apply_many([*wanted, Refresh()], alerts_only=True)
    planned = f"{said.labels} ({said.labels_low} to {said.labels_high})"
    return {"planned": planned, "took": str(project.labels - before)}


def cost(scale: str, seed: int, gold: float) -> dict:
    """Compare the CPU for five labels of 2,000 objects with that for five of 250."""
    if scale == "pair":
        return {}
    chance, row = random.Random(seed), {}

    def spent(count: int, apart: int) -> float:
        starts = [[n * apart + chance.randrange(2) for n in range(count)] for _ in range(5)]
        size = 10 if apart > 10 else 20_000
        shape = {
            "tags": lambda at: f"tag-{at // apart}",
            "spans": lambda at: {"start": at, "end": at + size},
            "boxes": lambda at: {"x": at % 1_000, "y": at // 50, "width": size, "height": size},
        }[scale]
        labels = [Label(1, worker, [*map(shape, own)]) for worker, own in enumerate(starts)]
        started = process_time()
        assert not Project(policy=Policy(scale=scale)).apply_many([*labels, Refresh()]).refused
        return process_time() - started

    for name, apart in [("side by side", 20), ("in one pile", 2)][: 1 + (scale != "tags")]:
        many, few = (min(spent(count, apart) for _ in range(2)) for count in (2_000, 250))
        row[name] = many / few
    return row


PARTS = {"crowd": simulated, "careless": careless, "plan": plan, "cost": cost}


def show(name: str, row: dict) -> None:
    cells = (f"{key} {x if isinstance(x, str) else format(x, '.3f')}" for key, x in row.items())
    print(f"{name}: {'; '.join(cells)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--gold", type=float, default=0.0)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    warm_up(every_kind=True)
    for folder in args.folders:
        show(f"{folder.parent.name}/{folder.name}", public(folder, args.gold))
    for part, scale in product(() if args.folders else args.parts, SCALES):
        if row := PARTS[part](scale, args.seed, args.gold):
            show(f"{part}, {scale}", row)


if __name__ == "__main__":
    main()
