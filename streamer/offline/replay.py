"""Run the engine over a file."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import groupby

from streamer.core.api.columns import Labels
from streamer.core.api.events import Event, Label, Refresh
from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.outputs import Alert, Output
from streamer.core.batch import Batch
from streamer.core.project import Project
from streamer.formats.coded import column_of, distinct
from streamer.formats.files import FilePath
from streamer.formats.reading import BadFile
from streamer.offline.bad_rows import printable
from streamer.offline.buyer import Buyer, LabelCounts
from streamer.offline.cost import RemainingCost, to_come
from streamer.offline.digest import Digest
from streamer.offline.feed import Feed
from streamer.offline.names import Key
from streamer.offline.score import (
    Score,
    VotesByItem,
    fair_truth,
    majority,
    score,
    votes_among,
    votes_in,
)

Refusals = dict[int, BadEvent]  # by place in a batch

_SAMPLE_SHARE = 0.1  # of a file, from which its number of labels is estimated
_MARGIN = 1.02  # on that estimate


class Replay:
    """A finished run: `project` has the consensus and the workers, `alerts` all that was raised.

    With `obey`, only the labels that a live job would have bought are used. `truth` names a file
    that only scores the result. When obeying, `watch` is shown each event that is not refused.
    `progress` is told the share done. With `batch`, the labels are only fitted once, at the end.
    """

    def __init__(
        self,
        feed: Feed,
        *,
        obey: bool = False,
        batch: bool = False,
        truth: FilePath | None = None,
        watch: Callable[[Event], object] | None = None,
        progress: Callable[[float], object] = lambda share: None,
    ) -> None:
        self.feed, self.obey, self.batch = feed, obey, batch
        self.project = Batch(feed.project) if batch else Project(feed.project)
        self.alerts: list[Alert] = []
        self.counts = LabelCounts()
        self.truth: dict[Key, str] = {} if truth is None else feed.read_truth(truth)
        self.scores: dict[str, Score] = {}
        self._offered: list[Event] = []  # bought or not; kept for a baseline, when obeying
        self._keeps_offers = obey and (truth is not None or watch is not None)
        self.buyer = Buyer(self.project, self.counts, self._publish) if obey else None
        self._run(watch, progress)
        self.summary = self.project.summary()
        self.audits = self.project.audit()
        self.digest = Digest(self.project)
        self.warnings = feed.warnings()
        if feed.gold and not self.summary.gold_labels:
            self.warnings.append("no gold item has a label; do the item and view names match?")
        if strays := [key for key in feed.rulings if not any(self.project.votes(*key))]:
            self.warnings.append(
                f"ruled items without a label: {len(strays):,}, such as {shown(strays[0][0])}; "
                "do the item and view names match?"
            )
        if self.buyer and (refused := self.buyer.refused):
            first = printable(str(refused[0]))
            self.warnings.append(f"{len(refused):,} labels bought late were refused: {first}")
        if truth is not None:
            self._score()

    @cached_property
    def to_come(self) -> RemainingCost:
        """What the open items still need."""
        return to_come(self.summary.plan, self.digest.open_items())

    @cached_property
    def votes(self) -> VotesByItem:
        """The file's votes, bought or not. Unless obeying, just those on items with a truth."""
        return votes_among(self._offered) if self.obey else votes_in(self.project, self.truth)

    def _run(
        self, watch: Callable[[Event], object] | None, progress: Callable[[float], object]
    ) -> None:
        feed, project, counts = self.feed, self.project, self.counts
        take, has_room = self._buy if self.buyer else self._take, False
        for batch in feed.batches():
            if others := set(distinct(batch, "project")) - {feed.project}:
                both = f"{shown(feed.project)} and {shown(min(others))}"
                raise BadFile(f"{feed.file.name} has the projects {both}; pick one with --project")
            refused = take(batch)
            for at, error in refused.items():
                feed.reject(error, at)
                feed.classes.follow(project.policy)  # in case a policy was refused
            if self._keeps_offers:
                for event in (each for at, each in enumerate(batch) if at not in refused):
                    self._offered.append(event)
                    if watch:
                        watch(event)
            progress(share := feed.file.share_read())
            if (
                isinstance(project, Batch)
                and not has_room
                and share > _SAMPLE_SHARE
                and counts.labels_used
            ):
                project.expect(int(counts.labels_used / share * _MARGIN))
                has_room = True
        if not counts.labels_used:
            how = "; ".join(feed.how_read())
            raise BadFile(f"{feed.file.name} has no labels with an answer ({how})")
        progress(1.0)
        if self.buyer:
            self.buyer.finish()
        else:
            self._take([Refresh(project=feed.project)])

    def _take(self, batch: Sequence[Event]) -> Refusals:
        """Apply answers apart from other events, to learn how many of them changed anything."""
        counts, start, refused = self.counts, 0, Refusals()
        if isinstance(batch, Labels):
            answers = column_of(batch, "label")
        else:
            answers = [event.label if type(event) is Label else None for event in batch]
        for is_answer, run in groupby(answers, bool):
            events = batch[start : start + len(list(run))]
            applied = self.project.apply_many(events, alerts_only=True)
            self._publish(applied.outputs)
            refused.update((start + at, error) for at, error in applied.refused)
            if is_answer:
                read = len(events) - len(applied.refused)
                counts.labels_used += applied.changed
                counts.repeats += read - applied.changed
            else:
                read = sum(
                    type(e) is Label and at not in refused for at, e in enumerate(events, start)
                )
                counts.skips += read
            counts.labels_read += read
            start += len(events)
        return refused

    def _buy(self, batch: Sequence[Event]) -> Refusals:
        assert self.buyer is not None
        refused = {}
        for at, event in enumerate(batch):
            try:
                self.buyer.take(event)
            except BadEvent as error:
                refused[at] = error
        return refused

    def _publish(self, outputs: Iterable[Output]) -> None:
        for output in outputs:
            if type(output) is Alert:
                self.alerts.append(output)

    def _score(self) -> None:
        policy = self.project.policy
        truth = fair_truth(self.truth, self.votes, self.feed.gold | self.feed.rulings)
        if not truth:
            self.warnings.append("the truth covers no labelled item without gold or a ruling")
            return
        found = {key: (row.label,) for key in truth if (row := self.project.item(*key))}
        self.scores = {
            "streamer": score(found, truth, policy),
            "majority": score(majority(self.votes, policy), truth, policy),
        }
