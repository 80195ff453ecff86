"""A crowd that labels items whose truth is known."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from streamer.core.api.events import DEFAULT_PROJECT, Event, Gold, Label, SetPolicy
from streamer.core.api.policy import Policy, Scale
from streamer.simulate.jobs import ClassJob, Job, NumberJob, PairJob, RankingJob
from streamer.simulate.object_jobs import BoxJob, SpanJob, TagJob
from streamer.simulate.text_jobs import Transcripts
from streamer.simulate.workers import SPAMMERS, Kind, SimulatedWorker

START = 1_767_225_600.0  # the time of the first label, unless one is given
_OPEN_ITEMS = 40  # items that are being labelled at any moment
_PAIRS_A_MEMBER = 20
_RING_SOURCE, _RING_COPIES = 0.65, 0.93  # the source's accuracy, and how often a member pastes it


@dataclass
class Crowd:
    """The events of a simulated project, and what only the simulation knows."""

    events: list[Event] = field(default_factory=list)
    truth: dict[tuple[str, str], str] = field(default_factory=dict)  # by item and view
    kinds: dict[str, Kind] = field(default_factory=dict)  # by worker


def simulate(
    seed: int,
    *,
    items: int = 1_000,
    workers: int = 40,
    overlap: int = 5,
    scale: Scale = "nominal",
    classes: int = 4,
    views: Sequence[str] | int = ("",),
    spammers: float = 0.2,
    biased: float = 0.1,
    ring: float = 0.0,
    gold_share: float = 0.0,
    project: str = DEFAULT_PROJECT,
    start: float = START,
    rate: float = 1.0,
) -> Crowd:
    """Return a crowd that gives `overlap` labels to each item and view, `rate` labels a second.

    `spammers`, `biased` and `ring` are shares of the workers, and `gold_share` of the items. The
    ring copies one poor source. `views` gives their names, or how many. A scale other than nominal
    is set by a policy, the first event.
    """
    if isinstance(views, int):
        views = [f"view-{n + 1}" for n in range(views)] if views > 1 else [""]
    random, crowd = Random(seed), Crowd()
    stay = items * overlap * len(views) // workers
    hired = _hire(random, workers, (spammers, biased, ring), classes, stay)
    crowd.kinds = {worker.name: worker.kind for worker in hired}
    job = _job_of(random, scale, classes, items)
    if scale != "nominal":
        crowd.events.append(SetPolicy(Policy(scale=scale), project=project))
    truths: dict[tuple[str, str], Any] = {}
    source, pasted = SimulatedWorker("", "honest", _RING_SOURCE, 0, 0), {}
    tasks: list[tuple[float, str, SimulatedWorker]] = []
    for number in range(items):
        item, is_gold = f"item-{number + 1}", random.random() < gold_share
        for view in views:
            truths[item, view] = job.truth(random)
            crowd.truth[item, view] = truth = job.spell(truths[item, view])
            if ring:
                pasted[item, view] = job.answer(random, source, truths[item, view])
            if is_gold:
                crowd.events.append(Gold(item, truth, view, project=project))
        for worker in random.sample(hired, min(overlap, workers)):
            tasks.append((number + _OPEN_ITEMS * random.random(), item, worker))
    now = start
    for _, item, worker in sorted(tasks, key=lambda task: task[0]):
        for view in views:
            seconds = round(random.lognormvariate(0, 0.4) * (3 if worker.is_spamming else 9), 1)
            fields = job.answer(random, worker, truths[item, view])
            if worker.kind == "ring" and random.random() < _RING_COPIES:
                fields = dict(pasted[item, view])
            fields |= {"view": view, "time": now, "seconds": seconds, "project": project}
            crowd.events.append(Label(item, worker.name, **fields))
            worker.given += 1
            now += 1 / rate
    return crowd


def _hire(
    random: Random, count: int, shares: tuple[float, float, float], classes: int, stay: int
) -> list[SimulatedWorker]:
    spammers, biased, ring = shares
    kinds = [SPAMMERS[n % len(SPAMMERS)] for n in range(round(count * spammers))]
    kinds.extend("biased" for _ in range(round(count * biased)))
    kinds.extend("ring" for _ in range(round(count * ring)))
    kinds.extend("honest" for _ in range(count - len(kinds)))
    random.shuffle(kinds)
    return [
        SimulatedWorker(
            name=f"w{number + 1:0{len(str(count))}}",
            kind=kind,
            accuracy=random.uniform(0.75, 0.95),
            turns_at=round(stay * random.uniform(0.2, 0.4)),
            favourite=random.randrange(classes),
        )
        for number, kind in enumerate(kinds[:count])
    ]


def _job_of(random: Random, scale: Scale, classes: int, items: int) -> Job:
    if scale == "pair":
        return PairJob(random, max(2 * items // _PAIRS_A_MEMBER, 5))
    if scale == "ranking":
        return RankingJob(random, 3 * classes, classes)
    if scale in ("nominal", "ordinal"):
        return ClassJob(scale, classes)
    if scale == "text":
        return Transcripts()
    if scale == "numeric":
        return NumberJob(classes)
    return (
        TagJob(2 * classes)
        if scale == "tags"
        else (SpanJob if scale == "spans" else BoxJob)(classes)
    )
