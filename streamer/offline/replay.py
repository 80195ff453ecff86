"""Run the engine over a file."""

from collections.abc import Callable

from msgspec import Struct

from streamer.core.api.events import Event, Label, Refresh
from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.outputs import Alert
from streamer.core.project import Project
from streamer.formats.files import FilePath
from streamer.formats.reading import BadFile
from streamer.offline.bad_rows import printable
from streamer.offline.digest import Digest
from streamer.offline.feed import Feed, Key
from streamer.offline.score import Score, fair_truth, score
from streamer.offline.votes import Votes, single

_LABELS_PER_REPORT = 4_096


class Counts(Struct):
    """What became of the labels. The last five add up to the first; bad rows are in none."""

    labels_read: int = 0
    labels_used: int = 0
    skips: int = 0
    repeats: int = 0  # they changed nothing: the same vote again, or one already overtaken
    dropped_banned: int = 0  # when obeying: the worker was banned
    dropped_not_needed: int = 0  # when obeying: the item was no longer open


class Replay:
    """A finished run: `project` has the consensus and the workers, `alerts` all that was raised.

    With `obey`, a label is dropped if it would not have been bought. `truth` names a file that
    only scores the result. `watch` is shown each event that is not refused, dropped or not.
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
        self._run(watch, progress)
        self.summary = self.project.summary()
        self.digest = Digest(self.project)
        self.warnings = list(map(printable, feed.classes.warnings()))
        if feed.gold and not self.summary.gold_labels:
            self.warnings.append("no gold item has a label; do the item and view names match?")
        if truth is not None:
            self._score()

    def _run(
        self, watch: Callable[[Event], object] | None, progress: Callable[[float], object]
    ) -> None:
        feed, project, counts = self.feed, self.project, self.counts
        name, obey, apply = feed.project, self.obey, project.apply
        for event in feed.events():
            if event.project != name:
                both = f"{shown(feed.project)} and {shown(event.project)}"
                raise BadFile(f"{feed.file.name} has the projects {both}; pick one with --project")
            is_dropped = obey and isinstance(event, Label) and self._drop(event)
            before = project.events
            if not is_dropped:
                try:
                    outputs = apply(event)
                except BadEvent as error:
                    feed.reject(error)
                    feed.classes.follow(project.policy)  # in case a policy was refused
                    continue
                for output in outputs:
                    if isinstance(output, Alert):
                        self.alerts.append(output)
            if isinstance(event, Label):
                counts.labels_read += 1
                if event.label is None:
                    counts.skips += 1
                elif project.events > before:
                    counts.labels_used += 1
                elif not is_dropped:
                    counts.repeats += 1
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
        outputs = project.apply(Refresh(project=feed.project))
        self.alerts += (output for output in outputs if isinstance(output, Alert))

    def _drop(self, label: Label) -> bool:
        if label.label is None:
            return False
        if self.project.is_banned(label.worker):
            self.counts.dropped_banned += 1
            return True
        # Gold is served to test the worker, however sure its answer is.
        if (label.item, label.view) in self.feed.gold:
            return False
        if self.project.needs_labels(label.item, label.view):
            return False
        self.counts.dropped_not_needed += 1
        return True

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
