"""Run the engine over a file."""

from collections.abc import Callable, Iterable
from itertools import groupby
from operator import attrgetter

from streamer.core.api.events import Event, Label, Refresh
from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.outputs import Alert, Output
from streamer.core.project import Project
from streamer.formats.files import FilePath
from streamer.formats.reading import BadFile
from streamer.offline.bad_rows import printable
from streamer.offline.buyer import Buyer, Counts
from streamer.offline.cost import to_come
from streamer.offline.digest import Digest
from streamer.offline.feed import Feed, Key
from streamer.offline.score import Score, fair_truth, score
from streamer.offline.votes import Votes, single

Refusals = dict[int, BadEvent]  # by place in a batch

_project_of = attrgetter("project")


class Replay:
    """A finished run: `project` has the consensus and the workers, `alerts` all that was raised.

    With `obey`, only the labels that a live job would have bought are used. `truth` names a file
    that only scores the result. `watch` is shown each event that is not refused, bought or not.
    `progress` is told the share done.
    """

    def __init__(
        self,
        feed: Feed,
        *,
        obey: bool = False,
        truth: FilePath | None = None,
        watch: Callable[[Event], object] | None = None,
        progress: Callable[[float], object] = lambda share: None,
    ) -> None:
        self.feed, self.obey = feed, obey
        self.project = Project(feed.project)
        self.alerts: list[Alert] = []
        self.counts = Counts()
        self.truth: dict[Key, str] = {} if truth is None else feed.read_truth(truth)
        self.scores: dict[str, Score] = {}
        self._votes = Votes(only=self.truth)
        self.buyer = Buyer(self.project, self.counts, self._publish) if obey else None
        self._run(watch, progress)
        self.summary = self.project.summary()
        self.to_come = to_come(self.summary.plan, self.project.consensus())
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

    def _run(
        self, watch: Callable[[Event], object] | None, progress: Callable[[float], object]
    ) -> None:
        feed, project, counts = self.feed, self.project, self.counts
        take = self._buy if self.buyer else self._take
        for batch in feed.batches():
            if others := set(map(_project_of, batch)) - {feed.project}:
                both = f"{shown(feed.project)} and {shown(min(others))}"
                raise BadFile(f"{feed.file.name} has the projects {both}; pick one with --project")
            refused = take(batch)
            for at, error in refused.items():
                feed.reject(error, at)
                feed.classes.follow(project.policy)  # in case a policy was refused
            if self.truth or watch:
                for event in (each for at, each in enumerate(batch) if at not in refused):
                    self._votes.add(event)
                    if watch:
                        watch(event)
            progress(feed.file.share_read())
        if not counts.labels_used:
            how = "; ".join(feed.how_read())
            raise BadFile(f"{feed.file.name} has no labels with an answer ({how})")
        progress(1.0)
        if self.buyer:
            self.buyer.finish()
        else:
            self._take([Refresh(project=feed.project)])

    def _take(self, batch: list[Event]) -> Refusals:
        """Apply answers apart from other events, to learn how many of them changed anything."""
        counts, start, refused = self.counts, 0, {}
        for is_answer, run in groupby([type(e) is Label and e.label is not None for e in batch]):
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

    def _buy(self, batch: list[Event]) -> Refusals:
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
        truth = fair_truth(self.truth, self._votes, self.feed.gold | self.feed.rulings)
        if not truth:
            self.warnings.append("the truth covers no labelled item without gold or a ruling")
            return
        found = {key: row.label for key in truth if (row := self.project.item(*key))}
        self.scores = {
            "streamer": score(single(found), truth, policy),
            "majority": score(self._votes.majority(policy), truth, policy),
        }
