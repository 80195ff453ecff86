"""Run the engine over a file."""

from collections.abc import Callable, Iterable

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

_LABELS_PER_REPORT = 4_096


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
        self.digest = Digest(self.project)
        self.warnings = feed.warnings()
        if feed.gold and not self.summary.gold_labels:
            self.warnings.append("no gold item has a label; do the item and view names match?")
        if self.buyer and (refused := self.buyer.refused):
            first = printable(str(refused[0]))
            self.warnings.append(f"{len(refused):,} labels bought late were refused: {first}")
        if truth is not None:
            self._score()

    def _run(
        self, watch: Callable[[Event], object] | None, progress: Callable[[float], object]
    ) -> None:
        feed, project, counts = self.feed, self.project, self.counts
        name, take = feed.project, self.buyer.take if self.buyer else self._take
        for event in feed.events():
            if event.project != name:
                both = f"{shown(feed.project)} and {shown(event.project)}"
                raise BadFile(f"{feed.file.name} has the projects {both}; pick one with --project")
            try:
                take(event)
            except BadEvent as error:
                feed.reject(error)
                feed.classes.follow(project.policy)  # in case a policy was refused
                continue
            if not counts.labels_read % _LABELS_PER_REPORT:
                progress(feed.file.share_read())
            if self.truth:
                self._votes.add(event)
            if watch:
                watch(event)
        if not counts.labels_used:
            how = "; ".join(feed.how_read())
            raise BadFile(f"{feed.file.name} has no labels with an answer ({how})")
        progress(1.0)
        if self.buyer:
            self.buyer.finish()
        else:
            self._take(Refresh(project=feed.project))

    def _take(self, event: Event) -> None:
        project, counts = self.project, self.counts
        before = project.events
        self._publish(project.apply(event))
        if isinstance(event, Label):
            counts.labels_read += 1
            if event.label is None:
                counts.skips += 1
            elif project.events > before:
                counts.labels_used += 1
            else:
                counts.repeats += 1

    def _publish(self, outputs: Iterable[Output]) -> None:
        for output in outputs:
            if type(output) is Alert:
                self.alerts.append(output)

    def _score(self) -> None:
        policy = self.project.policy
        truth = fair_truth(self.truth, self._votes, self.feed.gold)
        if not truth:
            self.warnings.append("the truth covers no labelled item that is not gold")
            return
        found = {key: row.label for key in truth if (row := self.project.item(*key))}
        self.scores = {
            "streamer": score(single(found), truth, policy),
            "majority": score(self._votes.majority(policy), truth, policy),
        }
