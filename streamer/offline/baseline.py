"""Majority vote, which streamer is compared with. Its votes are read from the engine's ledger."""

from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from statistics import fmean, multimode

from msgspec.structs import replace

from streamer.core.api.events import Event, Refresh
from streamer.core.api.fields import BadEvent, number_text
from streamer.core.api.policy import Policy
from streamer.core.api.shapes import OBJECT_SCALES, parse_objects, spell_objects
from streamer.core.batch import Batch
from streamer.core.kinds.objects import plain
from streamer.core.project import Project
from streamer.offline.names import Key

Votes = dict[Key, list[tuple[str, str]]]  # each worker, with their label
Answers = Mapping[Key, tuple[str, ...]]  # several where they tie


def votes_in(project: Project, only: Container[Key] | None = None) -> Votes:
    """Return a project's votes, those of banned workers too: on all items, or on some."""
    votes: Votes = {}
    for items, views, workers, labels, *_ in project.vote_columns():
        for item, view, worker, label in zip(items, views, workers, labels, strict=True):
            if only is None or (item, view) in only:
                votes.setdefault((item, view), []).append((worker, label))
    return votes


def votes_among(events: Iterable[Event]) -> Votes:
    """Return the votes that stand after these events."""
    batch = Batch()
    batch.apply_many([*events, Refresh()], alerts_only=True)
    return votes_in(batch)


def majority(votes: Votes, policy: Policy, without: Container[str] = ()) -> Answers:
    """Return the commonest answers, on numbers the mean, and of objects those that most have.

    The workers in `without` count only where nobody else has answered.
    """
    answers: dict[Key, tuple[str, ...]] = {}
    for key, own in votes.items():
        labels = [label for worker, label in own if worker not in without]
        labels, scale = labels or [label for _, label in own], policy.scale_of(key[1])
        if labels and scale == "numeric":
            answers[key] = (f"{fmean(map(float, labels)):.6g}",)
        elif labels and scale in OBJECT_SCALES:
            answers[key] = (plain.majority(scale, labels),)
        elif labels:
            answers[key] = tuple(sorted(multimode(labels)))
    return answers


def canonical(label: str, view: str, policy: Policy) -> str:
    """Return one spelling for each answer: classes are merged, and the grade "3.0" is "3"."""
    scale, merged = policy.scale_of(view), policy.merge.classes
    if scale in OBJECT_SCALES and merged:
        with suppress(BadEvent):  # scoring reports it
            return spell_objects(
                {
                    merged.get(each, each)
                    if isinstance(each, str)
                    else replace(each, label=merged.get(each.label, each.label))
                    for each in parse_objects(scale, label)
                }
            )
    label = merged.get(label, label)
    if scale == "ordinal":
        with suppress(ValueError):
            return number_text(float(label))
    return label
