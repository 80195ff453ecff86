"""Transcripts: streamer's consensus beside one worker and crowd-kit's ROVER.

    python -m benchmarks.text [DATA/text/*] [--votes 3 7]

Each folder has labels.csv (item, worker, label) and truth.csv (item, truth). With no folder, it
runs on a simulated crowd. The engine runs live with the default policy, and never sees the truth.
"""

import argparse
from pathlib import Path
from statistics import fmean
from time import process_time

import pandas as pd
from rapidfuzz.distance import Levenshtein

from benchmarks.kinds import calibration_error
from benchmarks.kinds_peers import rover, words
from streamer import Label, Project, Refresh
from streamer.core.api.policy import TextPolicy
from streamer.core.kinds.text.units import units_of
from streamer.core.warm_up import warm_up
from streamer.simulate.crowd import simulate


def error_rate(text: str, truth: str) -> float:
    return Levenshtein.distance(words(text), words(truth)) / len(words(truth))


def are_right(text: str, truth: str) -> tuple[list[bool], bool]:
    """Say whether each word is right, and whether the whole is, as the default policy compares."""
    said, true = (units_of(each, TextPolicy()).keys for each in (text, truth))
    edits = Levenshtein.editops(said, true)
    wrong = {edit.src_pos for edit in edits if edit.tag != "insert"}
    return [at not in wrong for at in range(len(said))], len(edits) <= 0.05 * len(true)


def measure(name: str, table: pd.DataFrame, truth: dict[str, str]) -> None:
    labels, started = [Label(**row) for row in table.to_dict("records")], process_time()
    project = Project(policy={"scale": "text"})
    project.apply_many([*labels, Refresh()], alerts_only=True)
    middle = process_time()
    peer = rover(table.rename(columns={"item": "task", "label": "text"}))
    cpu, found = (middle - started) / (process_time() - middle), [*map(project.item, truth)]
    by_word, whole = zip(*(are_right(each.label, truth[each.item]) for each in found), strict=True)
    figures = (
        fmean(error_rate(each.label, truth[each.item]) for each in labels),
        fmean(error_rate(peer[item], true) for item, true in truth.items()),
        fmean(error_rate(each.label, truth[each.item]) for each in found),
        calibration_error(
            [chance for each in found for chance in each.object_confidences],
            [right for each in by_word for right in each],
        ),
        calibration_error([each.confidence for each in found], list(whole)),
    )
    cells = [name, table.groupby("item").size().max(), *(f"{x:.3f}" for x in figures), f"{cpu:.1f}"]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--votes", type=int, nargs="+", default=[3, 7], help="the first so many")
    given, sets = parser.parse_args(), {}
    for folder in given.folders:
        table, truth = (
            pd.read_csv(folder / name, dtype=str, keep_default_na=False)
            for name in ("labels.csv", "truth.csv")
        )
        sets[folder.name] = table, dict(zip(truth["item"], truth["truth"], strict=True))
    if not sets:
        crowd = simulate(1, scale="text", items=600, overlap=max(given.votes))
        rows = [(x.item, x.worker, x.label) for x in crowd.events if isinstance(x, Label)]
        truth = {item: text for (item, _), text in crowd.truth.items()}
        sets["simulated"] = pd.DataFrame(rows, columns=["item", "worker", "label"]), truth
    warm_up()
    print(
        "| Set | Votes | One worker | ROVER | streamer | Words | Whole texts | CPU over ROVER's |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, (table, truth) in sets.items():
        for votes in given.votes:
            measure(name, table.groupby("item").head(votes), truth)


if __name__ == "__main__":
    main()
