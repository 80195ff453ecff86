"""An evaluation of models: a judge labels every answer, and people a random sample."""

import json
from dataclasses import dataclass
from random import Random
from typing import Any

from streamer.core.api.events import DEFAULT_PROJECT, Item, Label, SetPolicy
from streamer.core.api.fields import BadEvent
from streamer.core.api.policy import Policy, Scale
from streamer.simulate.crowd import START, Crowd
from streamer.simulate.jobs import Fields

JUDGE = "judge"

_SHOWN: dict[Scale, int] = {"nominal": 1, "ordinal": 1, "numeric": 1, "pair": 2, "ranking": 4}
_SAMPLED, _OVERLAP = 0.3, 2  # the share of the items that people label, and how many of them do
_FAVOUR = 0.6  # the judge's, for the last system; qualities are in standard deviations
_TIE, _CLEARLY, _MUCH = 0.2, 0.8, 1.6  # gaps in quality


@dataclass
class _Rater:
    name: str
    offset: float  # on a grade; among pairs, towards the left
    noise: float
    favourite: str = ""


def evaluate(
    seed: int,
    *,
    systems: int = 5,
    items: int = 1_000,
    workers: int = 8,
    scale: Scale = "ordinal",
    project: str = DEFAULT_PROJECT,
    start: float = START,
    rate: float = 1.0,
) -> Crowd:
    """Return the events of an evaluation, in which `system-1` is the best and the last the worst.

    The judge is sharp, but favours that last system, grades high and leans to the left. It sees
    each pair in both orders. On the nominal scale an answer passes or fails.
    """
    if scale not in _SHOWN:
        raise BadEvent(f"an evaluation's scale is one of {', '.join(_SHOWN)}, not {scale}")
    random, crowd = Random(seed), Crowd()
    worth = {f"system-{n + 1}": 0.6 - 1.2 * (n / (systems - 1)) ** 0.7 for n in range(systems)}
    judge = _Rater(JUDGE, 0.3, 0.3, favourite=f"system-{systems}")
    people = [_Rater(f"w{n + 1}", random.gauss(0, 0.25), 0.4) for n in range(workers)]
    crowd.events.append(SetPolicy(Policy(scale=scale), project=project))
    crowd.kinds = {person.name: "honest" for person in people}
    names, shown, now = list(worth), min(_SHOWN[scale], systems), start
    for number in range(items):
        prompt = number // systems + 1 if shown == 1 else number + 1
        if shown > 1 or number % systems == 0:
            ease = random.gauss(0, 0.5)
        answers = [names[number % systems]] if shown == 1 else random.sample(names, shown)
        quality = {name: random.gauss(worth[name] + ease, 0.8) for name in answers}
        item, about = f"item-{number + 1}", _about(prompt, answers, scale)
        crowd.events.append(Item(item, topic=f"prompt-{prompt}", project=project, **about))
        sampled = random.sample(people, min(_OVERLAP, workers)) * (random.random() < _SAMPLED)
        for rater in (judge, *sampled):
            orders = [answers, answers[::-1]] if rater is judge and scale == "pair" else [answers]
            for order in orders:
                seen = {
                    name: random.gauss(
                        quality[name] + _FAVOUR * (name == rater.favourite), rater.noise
                    )
                    for name in order
                }
                fields: Fields = _answer(scale, seen, rater.offset) | {
                    "time": now,
                    "project": project,
                }
                kind: Fields = {"worker_kind": "model"} if rater is judge else {}
                crowd.events.append(Label(item, rater.name, **fields, **kind))
                now += 1 / rate
    return crowd


def _about(prompt: int, answers: list[str], scale: Scale) -> dict[str, Any]:
    """Return the fields of an Item."""
    texts = {name: f"The answer of {name} to prompt {prompt}" for name in answers}
    if scale == "ranking":
        return {"text": f"Prompt {prompt}", "texts": texts}
    if scale == "pair":
        fields = "left", "right", "left_text", "right_text"
        return {
            "text": f"Prompt {prompt}",
            **dict(zip(fields, [*texts, *texts.values()], strict=True)),
        }
    return {"text": texts[answers[0]], "system": answers[0]}


def _answer(scale: Scale, seen: dict[str, float], offset: float) -> Fields:
    """Return the fields of a Label, from how good each answer seems."""
    names, grade = list(seen), next(iter(seen.values())) + offset
    if scale == "ranking":
        return {"label": json.dumps(sorted(seen, key=lambda name: -seen[name]))}
    if scale == "pair":
        gap, sides = grade - seen[names[1]], {"left": names[0], "right": names[1]}
        if abs(gap) < _TIE:
            return {"label": "tie", **sides}
        strength = 1 + (abs(gap) > _CLEARLY) + (abs(gap) > _MUCH)
        return {"label": "left" if gap > 0 else "right", "strength": strength, **sides}
    if scale == "nominal":
        return {"label": "pass" if grade > 0 else "fail"}
    if scale == "ordinal":
        return {"label": str(min(max(round(3 + grade), 1), 5))}
    return {"label": f"{50 + 15 * grade:.1f}"}
