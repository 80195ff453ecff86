"""What streamer, and a gold threshold, would have done on a finished job."""

from collections import Counter
from collections.abc import Callable

from msgspec import Struct

from streamer.core.api.events import Event, Label, SetPolicy
from streamer.core.api.policy import Policy
from streamer.formats.files import FilePath
from streamer.formats.reading import BadFile
from streamer.offline.feed import Feed
from streamer.offline.gold_rule import Ban, GoldRule, Rule
from streamer.offline.replay import Replay
from streamer.offline.score import Answers, Score, by_view, fair_truth, kappas, majority, score
from streamer.offline.scorers import scorers_for

GOOD_KAPPA = 0.4  # from here up, a ban was wrong


class Change(Struct, frozen=True):
    """An item whose answer is not majority vote's."""

    item: str
    view: str
    majority: tuple[str, ...]  # several where they tie
    answer: tuple[str, ...]
    truth: str | None


class BacktestOutcome(Struct, frozen=True, kw_only=True):
    """One way of running the job. What needs the truth is None without it."""

    name: str
    bought: int  # labels
    tasks: int  # bought; each is one worker's labels on one item
    saved_by_bans: int
    saved_by_stopping: int
    bans: list[Ban]
    changes: list[Change]
    score: Score | None
    judged_bans: int | None  # those of workers with enough labels that have a truth
    wrong_bans: int | None

    @property
    def saved(self) -> int:
        """Return how many labels would not have been bought."""
        return self.saved_by_bans + self.saved_by_stopping


class Backtest:
    """A finished backtest. `outcomes` has the job as it ran, with streamer, and with the rule."""

    def __init__(
        self,
        feed: Feed,
        *,
        truth: FilePath | None = None,
        rule: Rule | None = None,
        progress: Callable[[float], object] = lambda share: None,
    ) -> None:
        self.rule = rule
        self._policy = policy = feed.options.policy or Policy()
        self._labels = Counter[str]()
        self._offered: dict[tuple[str, str], set[str]] = {}  # by item and worker, the views
        self._by_rule = by_rule = GoldRule(rule, feed.gold, policy) if rule else None
        self.run = run = Replay(feed, obey=True, truth=truth, watch=self._watch, progress=progress)
        if rule and not any(key in run.votes for key in feed.gold):
            raise BadFile("--gold-threshold needs labels on gold items; give those with --gold")
        self._policy = policy = run.project.policy
        self._truth = fair_truth(run.truth, run.votes, feed.gold | feed.rulings)
        self._majority = majority(run.votes, policy)
        own: Answers = {(row.item, row.view): (row.label,) for row in run.project.consensus()}
        saved = run.counts.dropped_banned, run.counts.dropped_not_needed
        tasks = len(run.buyer.bought) if run.buyer else 0
        self.outcomes = [
            self._outcome("majority vote", self._majority, [], len(self._offered), 0, 0),
            self._outcome("streamer", own, self._own_bans(), tasks, *saved),
        ]
        if by_rule:
            answers = majority(by_rule.bought_of(run.votes), policy, without=by_rule.bans)
            bans = list(by_rule.bans.values())
            bought = len(by_rule.bought), len(by_rule.dropped), 0
            self.outcomes.append(self._outcome("gold rule", answers, bans, *bought))

    def _watch(self, event: Event) -> None:
        if isinstance(event, Label) and event.label is not None:
            worker = self._policy.merge.workers.get(event.worker, event.worker)
            views = self._offered.setdefault((event.item, worker), set())
            self._labels[worker] += event.view not in views
            views.add(event.view)
        elif isinstance(event, SetPolicy):
            self._policy = event.policy
        if self._by_rule:
            self._by_rule.add(event)

    def _own_bans(self) -> list[Ban]:
        firsts = [
            (first, record.worker)
            for record in self.run.project.workers()
            if (first := next((d for d in record.history if d.action == "ban"), None))
        ]
        firsts.sort(key=lambda pair: pair[0].event)
        # The engine counts only the labels that were bought, and a ban is shown among the file's.
        barred = self.run.buyer.barred if self.run.buyer else {}
        return [
            Ban(name, self._labels[name] - len(barred.get(name, ())), first.time, first.reason)
            for first, name in firsts
        ]

    def _outcome(
        self,
        name: str,
        answers: Answers,
        bans: list[Ban],
        tasks: int,
        by_bans: int,
        by_stopping: int,
    ) -> BacktestOutcome:
        kappa = kappas(self.run.votes, self.run.truth, self._policy, {ban.worker for ban in bans})
        for ban in bans:
            ban.labels, ban.kappa = self._labels[ban.worker], kappa.get(ban.worker)
        has_truth = bool(self._truth)
        return BacktestOutcome(
            name=name,
            bought=self._labels.total() - by_bans - by_stopping,
            tasks=tasks,
            saved_by_bans=by_bans,
            saved_by_stopping=by_stopping,
            bans=bans,
            changes=self._changes(answers),
            score=score(answers, self._truth, self._policy) if has_truth else None,
            judged_bans=len(kappa) if has_truth else None,
            wrong_bans=sum(k >= GOOD_KAPPA for k in kappa.values()) if has_truth else None,
        )

    def _changes(self, answers: Answers) -> list[Change]:
        scorer = scorers_for(self._policy)
        differs = {
            view: scorer(view).change_test(map(self._majority.__getitem__, keys))
            for view, keys in by_view(self._majority).items()
        }
        return [
            Change(*key, usual, answers[key], self._truth.get(key))
            for key, usual in self._majority.items()
            if key in answers
            and key not in self.run.feed.gold
            and key not in self.run.feed.rulings
            and differs[key[1]](answers[key], usual)
        ]
