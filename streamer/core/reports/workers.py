"""What is published about a worker."""

from math import fsum

from streamer.core.api.outputs import ViewRecord, WorkerRecord
from streamer.core.dispatch.qualification import score_of
from streamer.core.kinds.optional import DescribesWorkers
from streamer.core.kinds.skill import Skill
from streamer.core.ledger.entries import Worker
from streamer.core.monitors.status import DIGITS, posterior
from streamer.core.monitors.warnings import sentence_of
from streamer.core.parts import Parts

_MOST_ODDS = 2.0
_NOT_QUALIFIED = "You did not pass this project's first tasks. Its team can let you try again."


def record_of(parts: Parts, worker: Worker) -> WorkerRecord:
    """Return a worker's record as it stands."""
    beliefs, index = parts.beliefs, worker.index
    right, wrong = max(beliefs.totals.right[index], 0.0), max(beliefs.totals.wrong[index], 0.0)
    prior = _prior_of(parts, beliefs.present_skills(index))
    right, wrong = right + prior[0], wrong + prior[1]
    accuracy, low, high = posterior(right, wrong)
    views = {
        beliefs.views[skill.view].name: _view_record(parts, skill)
        for skill in beliefs.present_skills(index)
    }
    biases = [f"{sentence_of(each.bias, name)}." for name, each in views.items() if each.bias]
    gold, gold_item = parts.evidence.gold[index], parts.scheduler.due_for(worker.name)
    kind, group = parts.ledger.role_of(worker)
    qualification, wanted = parts.ledger.qualification_of(worker), 0
    if qualification == "testing":
        wanted = score_of(parts.ledger, parts.evidence, worker).wanted
    return WorkerRecord(
        project=parts.ledger.name,
        worker=worker.name,
        status=parts.statuses.of(index),
        labels=parts.ledger.voters.labels[index],
        scored=beliefs.totals.scored[index],
        accuracy=accuracy,
        accuracy_low=low,
        accuracy_high=high,
        alpha=round(1 + right, DIGITS),
        beta=round(1 + wrong, DIGITS),
        gold_right=gold.right,
        gold_wrong=gold.wrong,
        gold_alpha=1.0 + gold.right,
        gold_beta=1.0 + gold.wrong,
        risk=round(parts.evidence.risk(index), DIGITS),
        forecast=round(parts.monitors.forecast(index), DIGITS),
        gold_due=gold_item is not None,
        gold_item=gold_item,
        banned_at=worker.ban.banned_at,
        reason=worker.ban.reason or (biases[0] if biases else ""),
        held=worker.ban.hold,
        trusted=worker.trusted,
        views=views,
        history=tuple(worker.history),
        curve=parts.monitors.curves.points(index),
        kind=kind,
        group=group,
        bloc=parts.beliefs.sources.name_of(parts.beliefs.sources.by_worker.source[worker.index]),
        prior=worker.prior,
        decisions=worker.decisions,
        message=worker.ban.message or (_NOT_QUALIFIED if qualification == "failed" else ""),
        team=worker.team,
        qualification=qualification,
        gold_to_qualify=wanted,
    )


def _prior_of(parts: Parts, skills: list[Skill]) -> tuple[float, float]:
    """Return what to add to a uniform prior: where a few checks are all, the crowd's mean helps."""
    rows = [row for each in skills if (row := parts.beliefs.views[each.view].row).prior_right]
    if not rows:
        return 0.0, 0.0
    mean = fsum(row.prior_right / (row.prior_right + row.prior_wrong) for row in rows) / len(rows)
    odds = min(max(mean / (1 - mean), 1 / _MOST_ODDS), _MOST_ODDS)
    return max(odds - 1, 0.0), max(1 / odds - 1, 0.0)


def _view_record(parts: Parts, present: Skill) -> ViewRecord:
    beliefs, scores = parts.beliefs, parts.beliefs.scores
    eras = [skill for skill in beliefs.eras[present.worker] if skill.view == present.view]
    right, wrong = (
        fsum([column[era.index] for era in eras]) for column in (scores.right, scores.wrong)
    )
    prior = _prior_of(parts, [present])
    accuracy, low, high = posterior(right + prior[0], wrong + prior[1])
    model = beliefs.views[present.view].model
    fields = {}
    if isinstance(model, DescribesWorkers) and not parts.is_batch:
        fields = model.describe(eras, beliefs.recent(present))
    return ViewRecord(
        labels=sum(scores.labels[era.index] for era in eras),
        accuracy=accuracy,
        accuracy_low=low,
        accuracy_high=high,
        bias=present.bias,
        **{name: float(f"{x:.5g}") if isinstance(x, float) else x for name, x in fields.items()},  # type: ignore[arg-type]
    )
