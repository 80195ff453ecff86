"""Which item a worker gets next. The service and the Python API share this one rule."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from random import Random
from statistics import fmean

from streamer.core.api.outputs import Summary, WorkerRecord, WorkerStatus
from streamer.core.api.policy import WorkerKind
from streamer.routing.queues import Claim, Lane, Reservation, TaskQueues
from streamer.routing.search import Search, SearchCursors
from streamer.routing.task import Task, shown_of

MAX_HELD = 1_000  # tasks in flight for one worker

NO_ITEMS = "no items are registered in this project"
FINISHED = "no item needs more labels"
NONE_FREE = "the items that need labels are reserved, or need another worker"
SPENT = "the project's budget is spent"
COMMITTED = "the project's budget is spent, counting the tasks that are reserved"
TOO_MANY = f"you hold {MAX_HELD:,} tasks; finish or release one first"
PAUSED = "the project is paused until an operator has repaired it"
MARKING = "your qualification tasks are being marked"
NO_TEST = "this project needs a qualification, and has no more tasks for it"

# A new worker goes where there are labels to be judged against, and a strong one where they
# disagree. The others give first labels, which leaves the deciding ones to the strong.
_NEW = (Lane.LEANING, Lane.SAMPLE, Lane.MODELS, Lane.FRESH, Lane.SPLIT)
_STRONG = (Lane.SPLIT, Lane.MODELS, Lane.LEANING, Lane.SAMPLE, Lane.FRESH)
_OTHER = (Lane.SAMPLE, Lane.FRESH, Lane.MODELS, Lane.LEANING, Lane.SPLIT)

_MAX_TRIES = 256  # items that one request considers
_MAX_PER_SOURCE = 2  # labels on an item: a source counts once, so more add little
_RETEST_CHANCE = 0.1  # that a task is gold, while gold that is due lies unanswered
_GOLD_CHOICES = 16  # so that workers do not all get the same ones, in the same order
_MODELS = ("kind", "model")

Source = tuple[str, str]
Records = Callable[[str], WorkerRecord | None]


def next_task(
    queues: TaskQueues,
    cursors: SearchCursors,
    summary: Summary,
    records: Records,
    worker: str,
    now: float,
    kind: WorkerKind | None = None,
    more: bool = False,
) -> Task:
    """Return the oldest task that a worker has yet to answer; with `more` or none, reserve one.

    `kind` is for a worker who has no record yet.
    """
    spelling, worker = worker, summary.policy.merge.workers.get(worker, worker)
    if spelling != worker:  # a label counts as sent under the name that it was posted with
        for each in queues.reservations(spelling, now):
            queues.expect([(each.item, worker)], each.expires)
    # In this order, or gold that was applied between the two reads would seem to be due again.
    held = queues.reservations(worker, now)
    record = records(worker)
    if refusal := _refusal(record):
        for each in held:
            queues.release(worker, each.item, now)
        return refusal
    if not more and (task := _held_task(queues, summary, worker, held, now)):
        return task
    if len(held) >= MAX_HELD:
        return Task(True, TOO_MANY, retry=True)
    request = _Request(queues, cursors, summary, records, worker, record, held, now, kind, more)
    if request.is_qualifying and request.has_all_tests():
        return Task(True, MARKING, retry=True)
    if item := request.reserve():
        return _task(queues, summary, item, request.until)
    # Of two requests at once, as after a double click, the second gets the first one's task.
    held = [] if more else queues.reservations(worker, now)
    task = _held_task(queues, summary, worker, held, now)
    return task or _no_task(queues, now, request.is_qualifying)


def paused(summary: Summary, records: Records, worker: str) -> Task:
    """Answer for a held project. It applies no ban, label or budget, so it hands nothing out."""
    record = records(summary.policy.merge.workers.get(worker, worker))
    return _refusal(record) or Task(True, PAUSED, retry=True)


def _refusal(record: WorkerRecord | None) -> Task | None:
    if record and (record.status is WorkerStatus.BANNED or record.qualification == "failed"):
        return Task(False, record.message)
    return None


def _held_task(
    queues: TaskQueues, summary: Summary, worker: str, held: list[Reservation], now: float
) -> Task | None:
    for each in sorted(held, key=lambda each: (each.expires, each.item)):
        if each.lane is None:  # finished or deleted since
            queues.release(worker, each.item, now)
        elif not each.sent:
            return _task(queues, summary, each.item, each.expires)
    return None


def _task(queues: TaskQueues, summary: Summary, item: str, expires: float) -> Task:
    shown = shown_of(about) if (about := queues.about(item)) else {}
    return Task(True, "", item, expires=expires, guideline=summary.guideline, **shown)


def _no_task(queues: TaskQueues, now: float, is_qualifying: bool) -> Task:
    state = queues.state(now)
    if state is None:
        return Task(True, NO_ITEMS)
    if state.left == 0:
        return Task(True, SPENT)
    if state.left is not None and state.left <= state.in_flight:
        return Task(True, COMMITTED, retry=True)
    if is_qualifying:
        return Task(True, NO_TEST)
    return Task(True, NONE_FREE if state.has_open else FINISHED, retry=state.in_flight > 0)


@dataclass
class _Request:
    """One worker's request for a task that they do not yet hold."""

    queues: TaskQueues
    cursors: SearchCursors
    summary: Summary
    records: Records
    worker: str
    record: WorkerRecord | None
    held: list[Reservation]
    now: float
    kind: WorkerKind | None
    more: bool

    def __post_init__(self) -> None:
        policy = self.summary.policy
        self.until = self.now + policy.routing.reserve_s
        self.min_labels = policy.stopping.min_labels
        self.may_be_alone = policy.routing.one_source
        self.max_per_source = policy.stopping.max_labels if self.may_be_alone else _MAX_PER_SOURCE
        is_model = self.kind == "model" and not self.record
        self.source = _MODELS if is_model else self._source_of(self.worker, self.record)
        self.is_qualifying = policy.qualify is not None and (
            self.record.qualification == "testing" if self.record else self.source != _MODELS
        )
        seed = policy.gold.salt, self.worker, self.now, self.summary.events, len(self.held)
        self.random = Random(repr(seed))
        self._same_source: dict[str, bool | None] = {}

    def has_all_tests(self) -> bool:
        """Say whether the tasks in flight may be enough to decide the worker's qualification."""
        rule = self.summary.policy.qualify
        wanted = self.record.gold_to_qualify if self.record else rule.gold if rule else 0
        return len(self.held) >= max(wanted, 1)

    def reserve(self) -> str | None:
        """Reserve the best item. Gold comes to qualify, or while there is work to protect."""
        if self.is_qualifying:
            return self._reserve_gold(self._next_gold())
        # Where one label may finish an item, only one is sure to be needed.
        needed = self.min_labels if self.summary.policy.stopping.overlap_share is None else 1
        gold, search = self._gold_due(), self._search(self._lanes(), needed)
        for entry in islice(search, _MAX_TRIES):
            max_holders = None
            if self.source:
                voters, holders = self.queues.workers_on(entry.item, self.now)
                max_holders = len(holders)
                if not self._may_join(voters + holders):
                    search.pass_over(entry)
                    continue
            if gold and (test := self._reserve_gold(gold)):
                return test
            gold, claim = None, self._claim(entry.item, needed, max_holders)
            if claim is not Claim.GONE:
                return entry.item if claim is Claim.RESERVED else None
        return None

    def _next_gold(self) -> str | None:
        return self.record.gold_item if self.record else self.summary.first_gold_item

    def _gold_due(self) -> str | None:
        """Gold stays due until it is answered, so only now and then does it add to what is held."""
        gold = self._next_gold()
        tests = [each for each in self.held if each.lane is Lane.GOLD or each.item == gold]
        if not tests:
            return gold
        chance = max(_RETEST_CHANCE, self.summary.policy.gold.budget)
        is_answered = all(each.sent for each in tests)
        return gold if not is_answered and self.random.random() < chance else None

    def _reserve_gold(self, due: str | None) -> str | None:
        if due and self._claim(due, 0) is Claim.RESERVED:
            return due
        # That one is withheld, or the worker left it unanswered, which must not spare them a test.
        free = list(islice(self._search([Lane.GOLD], 0), _GOLD_CHOICES))
        if free and self._claim(item := self.random.choice(free).item, 0) is Claim.RESERVED:
            return item
        return None

    def _search(self, lanes: list[Lane], min_labels: int) -> Search:
        asker = self.summary.project, self.worker
        return Search(self.queues, *asker, lanes, min_labels, self.now, self.cursors, self.random)

    def _claim(self, item: str, min_labels: int, max_holders: int | None = None) -> Claim:
        times = self.now, self.until
        return self.queues.claim(
            self.worker, item, min_labels, *times, max_holders=max_holders, more=self.more
        )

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

    def _may_join(self, others: list[str]) -> bool:
        """Say whether this worker's source may add a label to these workers'."""
        same = [self._is_same_source(name) for name in others]
        own = same.count(True)
        is_alone = False not in same and own + 1 >= self.min_labels
        return own < self.max_per_source and (self.may_be_alone or not is_alone)

    def _is_same_source(self, name: str) -> bool | None:
        """Say whether a worker may be of this one's source; None if their labels do not count."""
        if name not in self._same_source:
            record = self.records(name)
            is_known = record or name in self.summary.policy.workers
            same = not is_known or self._source_of(name, record) == self.source
            is_banned = record and record.status is WorkerStatus.BANNED
            self._same_source[name] = None if is_banned else same
        return self._same_source[name]

    def _source_of(self, name: str, record: WorkerRecord | None) -> Source | None:
        known = record or self.summary.policy.workers.get(name)
        if known and known.kind == "model":
            return _MODELS
        if known and known.group:
            return "group", known.group
        return ("bloc", record.bloc) if record and record.bloc else None
