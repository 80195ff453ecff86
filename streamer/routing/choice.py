"""Which item a worker gets next. The service and the Python API share this one rule."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from statistics import fmean

from streamer.core.api.events import Item
from streamer.core.api.outputs import Summary, WorkerRecord, WorkerStatus
from streamer.core.api.policy import WorkerKind
from streamer.routing.desk import Claim, Desk, Lane
from streamer.routing.search import Bookmarks, Search
from streamer.routing.task import Task

MAX_HELD = 1_000  # tasks in flight for one worker

NO_ITEMS = "no items are registered in this project"
FINISHED = "no item needs more labels"
NONE_FREE = "the items that need labels are reserved, or need another worker"
SPENT = "the project's budget is spent"
COMMITTED = "the project's budget is spent, counting the tasks that are reserved"
TOO_MANY = f"you hold {MAX_HELD:,} tasks; finish or release one first"

# A new worker goes where there are labels to be judged against, and a strong one where they
# disagree. The others give first labels, which leaves the deciding ones to the strong.
_NEW = (Lane.LEANING, Lane.MODELS, Lane.FRESH, Lane.SPLIT)
_STRONG = (Lane.SPLIT, Lane.MODELS, Lane.LEANING, Lane.FRESH)
_OTHER = (Lane.FRESH, Lane.MODELS, Lane.LEANING, Lane.SPLIT)

_MOST_TRIES = 256  # items that one request considers
_MOST_ALIKE = 2  # labels on an item from one source: it is one voice, so more add little
_MODELS = ("kind", "model")

Source = tuple[str, str]
Records = Callable[[str], WorkerRecord | None]


def next_task(
    desk: Desk,
    bookmarks: Bookmarks,
    summary: Summary,
    records: Records,
    worker: str,
    now: float,
    kind: WorkerKind | None = None,
) -> Task:
    """Reserve and return a worker's next task. `kind` is for a worker who has no record yet."""
    worker = summary.policy.merge.workers.get(worker, worker)
    # In this order, or gold that was applied between the two reads would seem to be due again.
    held = desk.holding(worker, now)
    record = records(worker)
    if record and record.status is WorkerStatus.BANNED:
        for item in held:
            desk.release(worker, item, now)
        return Task(False, record.message)
    if len(held) >= MAX_HELD:
        return Task(True, TOO_MANY, retry=True)
    turn = _Turn(desk, summary, records, worker, record, now, kind)
    if (taken := turn.take(held, bookmarks)) is None:
        return _nothing(desk, now)
    about = desk.about(taken) or Item(taken)
    shown = about.text or None, about.url or None, about.views, about.topic or None
    return Task(True, "", taken, *shown, turn.until)


def _nothing(desk: Desk, now: float) -> Task:
    load = desk.load(now)
    if load is None:
        return Task(True, NO_ITEMS)
    if load.left == 0:
        return Task(True, SPENT)
    if load.left is not None and load.left <= load.in_flight:
        return Task(True, COMMITTED, retry=True)
    return Task(True, NONE_FREE if load.has_open else FINISHED, retry=load.in_flight > 0)


@dataclass
class _Turn:
    """One worker's request."""

    desk: Desk
    summary: Summary
    records: Records
    worker: str
    record: WorkerRecord | None
    now: float
    kind: WorkerKind | None

    def __post_init__(self) -> None:
        policy = self.summary.policy
        self.until = self.now + policy.routing.reserve_s
        self.min_labels = policy.stopping.min_labels
        self.may_be_alone = policy.routing.one_source
        self.most_alike = policy.stopping.max_labels if self.may_be_alone else _MOST_ALIKE
        is_model = self.kind == "model" and not self.record
        self.source = _MODELS if is_model else self._source_of(self.worker, self.record)
        self._alike: dict[str, bool | None] = {}

    def take(self, held: dict[str, bool], bookmarks: Bookmarks) -> str | None:
        """Reserve the best item. Gold comes only while there is other work to protect."""
        gold = self.record.gold_item if self.record else self.summary.first_gold_item
        if gold in held or any(held.values()):
            gold = None  # one test at a time
        search = self._search(self._lanes(), self.min_labels, bookmarks)
        for place in islice(search, _MOST_TRIES):
            most = None
            if self.source:
                voters, holders = self.desk.takers(place.item, self.now)
                most = len(holders)
                if not self._may_join(voters + holders):
                    search.pass_over(place)
                    continue
            if gold and (test := self._take_gold(gold, bookmarks)):
                return test
            gold, claim = None, self._claim(place.item, self.min_labels, most)
            if claim is not Claim.GONE:
                return place.item if claim is Claim.TAKEN else None
        return None

    def _take_gold(self, due: str, bookmarks: Bookmarks) -> str | None:
        if self._claim(due, 0, None) is Claim.TAKEN:
            return due
        # The worker let that one lapse, which must not spare them every later test.
        for place in islice(self._search([Lane.GOLD], 0, bookmarks), 1):
            if self._claim(place.item, 0, None) is Claim.TAKEN:
                return place.item
        return None

    def _search(self, lanes: list[Lane], min_labels: int, bookmarks: Bookmarks) -> Search:
        project = self.summary.project
        return Search(self.desk, project, self.worker, lanes, min_labels, self.now, bookmarks)

    def _claim(self, item: str, min_labels: int, most: int | None) -> Claim:
        return self.desk.claim(self.worker, item, min_labels, most, self.now, self.until)

    def _lanes(self) -> list[Lane]:
        record, views = self.record, self.summary.views.values()
        accuracy = record.prior.accuracy if record and record.prior else None
        if record and record.status is not WorkerStatus.NEW:
            accuracy = record.accuracy
        if accuracy is None or not views:
            lanes = _NEW
        else:
            lanes = _STRONG if accuracy >= fmean(v.crowd_accuracy for v in views) else _OTHER
        shut = Lane.MODELS if self.source == _MODELS and not self.may_be_alone else None
        return [lane for lane in lanes if lane is not shut]

    def _may_join(self, takers: list[str]) -> bool:
        """Say whether this worker's source may add a label to these workers'."""
        alike = [self._is_alike(name) for name in takers]
        own = alike.count(True)
        is_alone = False not in alike and own + 1 >= self.min_labels
        return own < self.most_alike and (self.may_be_alone or not is_alone)

    def _is_alike(self, name: str) -> bool | None:
        """Say whether a worker may be of this one's source; None if their labels do not count."""
        if name not in self._alike:
            record = self.records(name)
            is_known = record or name in self.summary.policy.workers
            alike = not is_known or self._source_of(name, record) == self.source
            self._alike[name] = None if record and record.status is WorkerStatus.BANNED else alike
        return self._alike[name]

    def _source_of(self, name: str, record: WorkerRecord | None) -> Source | None:
        known = record or self.summary.policy.workers.get(name)
        if known and known.kind == "model":
            return _MODELS
        if known and known.group:
            return "group", known.group
        return ("bloc", record.bloc) if record and record.bloc else None
