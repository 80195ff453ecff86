"""Plain votes, for the baselines that streamer is compared with."""

from collections.abc import Container, Mapping
from contextlib import suppress
from statistics import fmean, multimode
from sys import intern

from streamer.core.api.events import Event, Label, Retract
from streamer.core.api.fields import number_text
from streamer.core.api.policy import Policy, Scale
from streamer.core.api.shapes import OBJECT_SCALES
from streamer.core.kinds.objects import plain
from streamer.offline.names import Key

Answers = dict[Key, tuple[str, ...]]  # several where they tie


class Votes:
    """Each worker's last answer to each item, or just to the items in `only`."""

    def __init__(self, only: Container[Key] | None = None) -> None:
        self.by_item: dict[Key, dict[str, str]] = {}
        self._only = only
        self._ids: dict[tuple[Key, str], str] = {}

    def add(self, event: Event) -> None:
        """Count a label, or take back the vote that a retraction, or an edit to a skip, names."""
        if isinstance(event, Label):
            key = event.item, event.view
            if event.label is None:
                if event.id and self._ids.get((key, event.worker)) == event.id:
                    self.by_item[key].pop(event.worker, None)
            elif self._only is None or key in self._only:
                self.by_item.setdefault(key, {})[intern(event.worker)] = intern(event.label)
                if event.id:
                    self._ids[key, event.worker] = event.id
        elif isinstance(event, Retract) and event.item and event.worker:
            self.by_item.get((event.item, event.view or ""), {}).pop(event.worker, None)

    def majority(self, policy: Policy, without: Container[str] = ()) -> Answers:
        """Return the commonest answers, on numbers the mean, and of objects those that most have.

        The workers in `without` count only where nobody else has answered.
        """
        answers: Answers = {}
        for key, votes in self.by_item.items():
            labels = [v for worker, v in votes.items() if worker not in without] or [
                *votes.values()
            ]
            scale = policy.scale_of(key[1])
            if labels and scale == "numeric":
                answers[key] = (f"{fmean(map(float, labels)):.6g}",)
            elif labels and scale in OBJECT_SCALES:
                answers[key] = (plain.majority(scale, labels),)
            elif labels:
                answers[key] = tuple(sorted(multimode(class_of(each, scale) for each in labels)))
        return answers


def class_of(label: str, scale: Scale) -> str:
    """Return one spelling for each class: on an ordinal scale "3.0" is the grade "3"."""
    if scale == "ordinal":
        with suppress(ValueError):
            return number_text(float(label))
    return label


def single(answers: Mapping[Key, str]) -> Answers:
    """Return answers that have no ties in the same form as those that may."""
    return {key: (label,) for key, label in answers.items()}
