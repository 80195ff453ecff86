"""Score answers against a truth that the engine never saw, beside majority vote."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from statistics import fmean

from msgspec import Struct

from streamer.core.api.events import Event, Refresh
from streamer.core.api.policy import Policy
from streamer.core.batch import Batch
from streamer.core.project import Project
from streamer.offline.names import Key
from streamer.offline.scorers import Tied, scorers_for

VotesByItem = dict[Key, list[tuple[str, str]]]  # each worker, with their label
Answers = Mapping[Key, Tied]

KAPPA_LABELS = 20  # fewer say too little about a worker

_SHOWN = {
    "accuracy": "{:.1%}",
    "pair_accuracy": "{:.1%} of pairs",
    "f1": "F1 {:.3f}",
    "rmse": "RMSE {:.3g}",
    "word_error_rate": "word error rate {:.3f}",
}


class Score(Struct, frozen=True):
    """Each figure covers the views that it fits. Accuracy is of whole answers, with ties split."""

    items: int
    accuracy: float | None = None
    rmse: float | None = None
    f1: float | None = None
    pair_accuracy: float | None = None  # in rankings, the share of pairs that are in order
    word_error_rate: float | None = None  # of texts; by characters if the policy says so

    def __str__(self) -> str:
        figures = ((form, getattr(self, name)) for name, form in _SHOWN.items())
        return ", ".join(form.format(value) for form, value in figures if value is not None) or "-"


def votes_in(project: Project, only: Container[Key] | None = None) -> VotesByItem:
    """Return a project's votes, those of banned workers too: on all items, or on some."""
    votes: VotesByItem = {}
    for block in project.vote_columns():
        items, views, workers, labels = (column.tolist() for column in block[:4])
        for item, view, worker, label in zip(items, views, workers, labels, strict=True):
            if only is None or (item, view) in only:
                votes.setdefault((item, view), []).append((worker, label))
    return votes


def votes_among(events: Iterable[Event]) -> VotesByItem:
    """Return the votes that stand after these events."""
    batch = Batch()
    batch.apply_many([*events, Refresh()], alerts_only=True)
    return votes_in(batch)


def majority(votes: VotesByItem, policy: Policy, without: Container[str] = ()) -> Answers:
    """Return each item's plain vote. Workers in `without` count only where they are alone."""
    scorer = scorers_for(policy)
    return {
        key: scorer(key[1]).vote(
            [label for worker, label in own if worker not in without] or [label for _, label in own]
        )
        for key, own in votes.items()
        if own
    }


def fair_truth(
    truth: Mapping[Key, str], votes: VotesByItem, given: Container[Key]
) -> dict[Key, str]:
    """Keep the truth of items that have labels and no gold or ruling to give it away."""
    return {key: true for key, true in truth.items() if key in votes and key not in given}


def score(answers: Answers, truth: Mapping[Key, str], policy: Policy) -> Score:
    """Score the items in `truth`. One that has no answer is wrong, or on numbers left out."""
    scorer, totals = scorers_for(policy), defaultdict[str, list[tuple[float, float]]](list)
    for view, keys in by_view(truth).items():
        truths = [scorer(view).canonical(truth[key]) for key in keys]
        for name, own in scorer(view).totals([answers.get(k, ()) for k in keys], truths).items():
            totals[name].append(own)
    sums = {name: [*map(sum, zip(*own, strict=True))] for name, own in totals.items()}
    figures = {name: float(total / count) for name, (total, count) in sums.items() if count}
    if "rmse" in figures:
        figures["rmse"] = math.sqrt(figures["rmse"])
    return Score(len(truth), **figures)


def kappas(
    votes: VotesByItem, truth: Mapping[Key, str], policy: Policy, workers: Container[str]
) -> dict[str, float]:
    """Return these workers' kappa against the truth. Views are averaged by their labels."""
    scorer = scorers_for(policy)
    pairs: dict[str, dict[str, list[tuple[str, str]]]] = {}
    for key, true in truth.items():
        for worker, label in votes.get(key, ()):
            if worker in workers:
                own = pairs.setdefault(worker, {}).setdefault(key[1], [])
                own.append((label, scorer(key[1]).canonical(true)))
    found = {}
    for worker, views in pairs.items():
        sizes = [len(own) for own in views.values()]
        if sum(sizes) >= KAPPA_LABELS:
            each = [scorer(view).kappa(*zip(*own, strict=True)) for view, own in views.items()]
            found[worker] = fmean(each, sizes)
    return found


def by_view(keys: Iterable[Key]) -> dict[str, list[Key]]:
    """Group items by their view."""
    views: dict[str, list[Key]] = {}
    for key in keys:
        views.setdefault(key[1], []).append(key)
    return views
