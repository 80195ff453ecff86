"""The rule that most teams use today: ban whoever falls under a threshold on gold."""

from collections import Counter, deque
from collections.abc import Mapping

from msgspec import Struct

from streamer.core.api.events import Event, Label, SetPolicy
from streamer.core.api.policy import Policy
from streamer.formats.reading import BadFile
from streamer.offline.names import Key
from streamer.offline.score import VotesByItem
from streamer.offline.scorers import scorers_for

GOLD_AFTER = 5


class Rule(Struct, frozen=True):
    """Ban under `threshold`, once `after` gold answers are in, judging the last `window`."""

    threshold: float
    after: int = GOLD_AFTER
    window: int | None = None

    def __post_init__(self) -> None:
        if not 0 < self.threshold <= 1:
            raise BadFile("--gold-threshold must be a share from 0 to 1, such as 0.7 for 70%")
        if self.window is not None and self.window < self.after:
            raise BadFile("--gold-window cannot be less than --gold-after")

    def __str__(self) -> str:
        last = f"the last {self.window:,} " if self.window else ""
        return f"under {self.threshold * 100:g}% on {last}gold, after {self.after:,} gold answers"


class Ban(Struct):
    """One worker's first ban."""

    worker: str
    at_label: int
    time: float | None
    reason: str
    labels: int = 0  # in the whole file
    kappa: float | None = None  # against the truth, where there is enough of it


class GoldRule:
    """Follows the labels, and buys none from a worker once the rule has banned them."""

    def __init__(self, rule: Rule, gold: Mapping[Key, str], policy: Policy) -> None:
        self.bans: dict[str, Ban] = {}
        self.bought: set[tuple[str, str]] = set()  # item, worker
        self.dropped: set[tuple[str, str, str]] = set()  # item, worker, view
        self._rule, self._gold, self._policy = rule, gold, policy
        self._scorer = scorers_for(policy)
        self._answered: set[tuple[str, str, str]] = set()  # item, worker, view
        self._labels: Counter[str] = Counter()
        self._right: Counter[str] = Counter()
        self._marks: dict[str, deque[bool]] = {}

    def add(self, event: Event) -> None:
        """Take the next event."""
        if isinstance(event, Label) and event.label is not None:
            worker = self._policy.merge.workers.get(event.worker, event.worker)
            task, key = (event.item, worker), (event.item, event.view)
            if worker in self.bans and task not in self.bought:
                self.dropped.add((*task, event.view))
                return
            self.bought.add(task)
            if (*task, event.view) not in self._answered:
                self._answered.add((*task, event.view))
                self._labels[worker] += 1
                if key in self._gold and worker not in self.bans:
                    is_right = self._scorer(event.view).is_right(event.label, self._gold[key])
                    self._mark(worker, is_right, event.time)
        elif isinstance(event, SetPolicy):
            self._policy, self._scorer = event.policy, scorers_for(event.policy)

    def bought_of(self, votes: VotesByItem) -> VotesByItem:
        """Return those of the file's votes that the rule has bought."""
        return {
            key: [(worker, label) for worker, label in own if (key[0], worker) in self.bought]
            for key, own in votes.items()
        }

    def _mark(self, worker: str, is_right: bool, time: float | None) -> None:
        rule = self._rule
        marks = self._marks.setdefault(worker, deque())
        marks.append(is_right)
        self._right[worker] += is_right
        if rule.window and len(marks) > rule.window:
            self._right[worker] -= marks.popleft()
        right = self._right[worker]
        if len(marks) >= rule.after and right / len(marks) < rule.threshold:
            reason = f"{right:,} of {len(marks):,} gold answers were right"
            self.bans[worker] = Ban(worker, self._labels[worker], time, reason)
