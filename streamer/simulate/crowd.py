"""A crowd that labels items whose truth is known."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from streamer.core.api.events import DEFAULT_PROJECT, Event, Gold, Label, SetPolicy
from streamer.core.api.policy import Policy, Scale
from streamer.simulate.workers import HIGHEST, LOWEST, SPAMMERS, Kind, SimulatedWorker

START = 1_767_225_600.0  # the time of the first label, unless one is given
_PETS = ("cat", "dog", "bird", "fish", "rabbit", "horse", "turtle", "hamster")
_OPEN_ITEMS = 40  # items that are being labelled at any moment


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
    gold_share: float = 0.0,
    project: str = DEFAULT_PROJECT,
    start: float = START,
    rate: float = 1.0,
) -> Crowd:
    """Return a crowd that gives `overlap` labels to each item and view, `rate` labels a second.

    `spammers` and `biased` are shares of the workers, and `gold_share` of the items. `views` gives
    their names, or how many. A scale other than nominal is set by a policy, the first event.
    """
    if isinstance(views, int):
        views = [f"view-{n + 1}" for n in range(views)] if views > 1 else [""]
    random, crowd = Random(seed), Crowd()
    stay = items * overlap * len(views) // workers
    hired = _hire(random, workers, spammers, biased, classes, stay)
    crowd.kinds = {worker.name: worker.kind for worker in hired}
    names = _class_names(scale, classes)

    def spell(answer: float) -> str:
        return f"{answer:.1f}" if scale == "numeric" else names[int(answer)]

    if scale != "nominal":
        crowd.events.append(SetPolicy(Policy(scale=scale), project=project))
    truths: dict[tuple[str, str], float] = {}
    tasks: list[tuple[float, str, SimulatedWorker]] = []
    for number in range(items):
        item, is_gold = f"item-{number + 1}", random.random() < gold_share
        for view in views:
            is_number = scale == "numeric"
            truth = random.uniform(LOWEST, HIGHEST) if is_number else random.randrange(classes)
            truths[item, view], crowd.truth[item, view] = truth, spell(truth)
            if is_gold:
                crowd.events.append(Gold(item, spell(truth), view, project=project))
        for worker in random.sample(hired, min(overlap, workers)):
            tasks.append((number + _OPEN_ITEMS * random.random(), item, worker))
    now = start
    for _, item, worker in sorted(tasks, key=lambda task: task[0]):
        for view in views:
            seconds = round(random.lognormvariate(0, 0.4) * (3 if worker.is_spamming else 9), 1)
            label = spell(worker.answer(random, truths[item, view], scale, classes))
            crowd.events.append(
                Label(item, worker.name, label, view, now, seconds, project=project)
            )
            now += 1 / rate
    return crowd


def _hire(
    random: Random, count: int, spammers: float, biased: float, classes: int, stay: int
) -> list[SimulatedWorker]:
    kinds = [SPAMMERS[n % len(SPAMMERS)] for n in range(round(count * spammers))]
    kinds.extend("biased" for _ in range(round(count * biased)))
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


def _class_names(scale: Scale, classes: int) -> Sequence[str]:
    if scale == "ordinal":
        return [str(n + 1) for n in range(classes)]
    return _PETS[:classes] if classes <= len(_PETS) else [f"class-{n + 1}" for n in range(classes)]
