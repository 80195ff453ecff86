"""Build what is published about a worker."""

from functools import lru_cache

from msgspec.structs import replace
from scipy.special.cython_special import betaincinv

from streamer.core.api.fields import in_view
from streamer.core.api.outputs import ViewRecord, WorkerRecord
from streamer.core.state import State
from streamer.core.workers.bans import WAITING
from streamer.core.workers.betting import risk_of
from streamer.core.workers.gold_record import unseen_gold
from streamer.core.workers.skill import Skill
from streamer.core.workers.worker import Worker
from streamer.methods.diagnostics import random_sep, uniform_sep

_DIGITS = 4


@lru_cache(maxsize=1)  # a worker's one view repeats their total
def posterior(right: float, wrong: float) -> tuple[float, float, float]:
    """Return the mean and 95% interval of an accuracy, from counts and a uniform prior."""
    alpha, beta = 1.0 + max(right, 0), 1.0 + max(wrong, 0)
    low, high = betaincinv(alpha, beta, 0.025), betaincinv(alpha, beta, 0.975)
    return round(alpha / (alpha + beta), _DIGITS), round(low, _DIGITS), round(high, _DIGITS)


def counts_of(state: State, worker: Worker) -> tuple[float, float]:
    """Return a worker's soft counts of right and wrong labels."""
    right = wrong = 0.0
    for index in worker.eras:
        skill = state.skills[index]
        right += skill.right
        wrong += skill.wrong
    return max(right, 0.0), max(wrong, 0.0)


def risk(state: State, worker: Worker) -> float:
    """Return how far the evidence has come towards a ban."""
    if worker.banned or worker.held in WAITING:
        return 1.0
    wealth = max(worker.wealth, worker.floor.wealth) if worker.floor else worker.wealth
    return risk_of(wealth, state.proof)


def sentence_of(bias: str, view: str) -> str:
    """Return the start of a sentence about a bias."""
    return f"{bias[0].upper()}{bias[1:]}{in_view(view)}"


def due_gold(state: State, worker: Worker) -> str | None:
    """Return the gold item to serve next, if one is due and the worker has not seen them all."""
    if worker.banned or not worker.timeline.gold_due:
        return None
    return unseen_gold(state, worker.name)


def record_of(state: State, worker: Worker) -> WorkerRecord:
    """Return a worker's record as it stands."""
    right, wrong = counts_of(state, worker)
    accuracy, low, high = posterior(right, wrong)
    views = {
        state.views[at].name: _view_record(state, worker, state.skills[index])
        for at, index in worker.skills.items()
    }
    biases = [f"{sentence_of(each.bias, name)}." for name, each in views.items() if each.bias]
    gold_item = due_gold(state, worker)
    return WorkerRecord(
        project=state.name,
        worker=worker.name,
        status=worker.status,
        labels=worker.labels,
        scored=worker.scored,
        accuracy=accuracy,
        accuracy_low=low,
        accuracy_high=high,
        alpha=round(1 + right, _DIGITS),
        beta=round(1 + wrong, _DIGITS),
        gold_right=worker.gold_right,
        gold_wrong=worker.gold_wrong,
        gold_alpha=1.0 + worker.gold_right,
        gold_beta=1.0 + worker.gold_wrong,
        risk=round(risk(state, worker), _DIGITS),
        forecast=round(worker.timeline.forecast(), _DIGITS),
        gold_due=gold_item is not None,
        gold_item=gold_item,
        banned_at=worker.banned_at,
        reason=worker.reason or (biases[0] if biases else ""),
        held=worker.held,
        trusted=worker.trusted,
        views=views,
        history=tuple(worker.history),
        curve=tuple(worker.curve),
    )


def _view_record(state: State, worker: Worker, present: Skill) -> ViewRecord:
    view, total = state.views[present.view], present
    if len(worker.eras) > len(worker.skills):
        total = _summed([s for at in worker.eras if (s := state.skills[at]).view == view.index])
    accuracy, low, high = posterior(total.right, total.wrong)
    fields = view.model.describe(total)
    if recent := view.in_scale_order(present.recent):
        scale, step = view.book.scale, 2 * view.model.tolerance if view.numeric else 1.0
        fields["random_sep"] = random_sep(recent, scale, step)
        fields["uniform_sep"] = uniform_sep(recent, scale, step)
    return ViewRecord(
        labels=total.labels,
        accuracy=accuracy,
        accuracy_low=low,
        accuracy_high=high,
        bias=present.bias,
        **{name: float(f"{x:.5g}") if isinstance(x, float) else x for name, x in fields.items()},  # type: ignore[arg-type]
    )


def _summed(eras: list[Skill]) -> Skill:
    return replace(
        eras[-1],
        labels=sum(era.labels for era in eras),
        right=sum(era.right for era in eras),
        wrong=sum(era.wrong for era in eras),
        counts=[sum(each) for each in zip(*(era.counts for era in eras), strict=True)],
    )
