"""Run a method or the default engine on votes, score the result, and collect the scores."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from streamer import Project
from streamer.core.api.events import Gold, Label, Refresh
from streamer.core.api.policy import Scale
from streamer.methods import Votes, find_method

DEFAULT = "default"
BASELINES = ("majority", "truth-discovery", "glad", "dawid-skene")
GRADES = 5


def shuffled(random, item, worker, value, scale: Scale = "ordinal", classes=GRADES) -> Votes:
    """Return votes without gold, arriving in a random order."""
    order = random.permutation(len(item))
    items, workers = int(item.max()) + 1, int(worker.max()) + 1
    return Votes(
        item[order],
        worker[order],
        value[order].astype(float),
        items,
        workers,
        0 if scale == "numeric" else classes,
        scale,
        np.full(items, np.nan),
    )


def with_gold(votes: Votes, truth, taught) -> Votes:
    """Reveal the truth of the taught items, which must then be left out of the score."""
    return replace(votes, gold=np.where(taught, truth, np.nan))


def answers(name: str, votes: Votes):
    """Return each item's value under a method, or under the default engine."""
    if name == DEFAULT:
        return engine_answers([votes])[:, 0]
    return find_method(name, votes.scale).fit(votes).value


def engine_answers(views: Sequence[Votes]):
    """Feed a project gold, labels and a refresh; return its consensus as (item, view)."""
    first = views[0]
    project = Project(policy={"scale": first.scale, "classes": list(range(first.classes))})
    gold = [
        Gold(item, votes.gold[item], view=f"v{view}")
        for view, votes in enumerate(views)
        for item in np.flatnonzero(~np.isnan(votes.gold)).tolist()
    ]
    columns = [
        zip(v.item.tolist(), v.worker.tolist(), v.value.tolist(), strict=True) for v in views
    ]
    labels = [
        Label(*vote, view=f"v{view}")
        for row in zip(*columns, strict=True)
        for view, vote in enumerate(row)
    ]
    if refused := project.apply_many([*gold, *labels, Refresh()], alerts_only=True).refused:
        raise refused[0][1]
    found = np.full((first.items, len(views)), np.nan)
    for consensus in project.consensus():
        found[int(consensus.item), int(consensus.view[1:])] = float(consensus.label)
    return found


def class_scores(found, truth) -> dict[str, float]:
    """Return accuracy, and F1 averaged over the classes by how common each truly is."""
    f1 = 0.0
    for label in np.unique(truth):
        true, given = truth == label, found == label
        f1 += true.mean() * 2 * (true & given).sum() / (true.sum() + given.sum())
    return {"accuracy": float(np.mean(found == truth)), "F1": float(f1)}


def number_scores(found, truth) -> dict[str, float]:
    """Return RMSE, the deviation of the errors (the paper's sigma) and the correlation."""
    error = found - truth
    return {
        "RMSE": float(np.sqrt(np.mean(error**2))),
        "deviation": float(error.std()),
        "correlation": float(np.corrcoef(found, truth)[0, 1]),
    }


@dataclass
class Table:
    """Scores by row and column over several runs, beside the paper's."""

    name: str
    columns: Sequence[str]
    printed: Mapping[str, Mapping[str, str]]  # metric, then row: its figures, with - for none
    scores: dict = field(default_factory=lambda: defaultdict(list))

    def add(self, row: str, column: str, scores: Mapping[str, float]) -> None:
        for metric, score in scores.items():
            self.scores[metric, row, column].append(score)

    @property
    def rows(self) -> list[str]:
        return list(dict.fromkeys(row for _, row, _ in self.scores))

    def here(self, metric: str, row: str, column: str) -> float:
        return float(np.mean(self.scores.get((metric, row, column), np.nan)))

    def paper(self, metric: str, row: str, column: str) -> str | None:
        figures = self.printed[metric].get(row)
        figure = figures.split()[self.columns.index(column)] if figures else "-"
        return None if figure == "-" else figure
