"""The templates that the live page and the report share, and their helpers."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from streamer.core.api.outputs import WorkerRecord, WorkerStatus
from streamer.web import wording

MAX_GRID_CLASSES = 12
SHORTLIST = 8

# Control characters, and those that reverse the text after them.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Grid(NamedTuple):
    """A confusion matrix cut to the classes that matter most."""

    classes: list[str]
    rows: list[tuple[str, float, list[float]]]  # truth, its count, the share given each class
    left_out: int


def grid_of(confusion: Mapping[str, Mapping[str, float]], order: Sequence[str]) -> Grid:
    """Lay sparse counts out in the view's class order."""
    weight: dict[str, float] = defaultdict(float)
    for truth, given in confusion.items():
        for label, count in given.items():
            weight[truth] += count
            weight[label] += count
    place = {name: index for index, name in enumerate(order)}
    classes = sorted(weight, key=lambda name: -weight[name])[:MAX_GRID_CLASSES]
    classes.sort(key=lambda name: (place.get(name, len(place)), name))
    rows = []
    for truth in classes:
        given = confusion.get(truth, {})
        if (total := sum(given.values())) > 0.5:  # soft counts leave a trace in every row
            rows.append((truth, total, [given.get(label, 0) / total for label in classes]))
    return Grid(classes, rows, len(weight) - len(classes))


def shortlist(riskiest: Callable[[WorkerStatus], Sequence[WorkerRecord]]) -> list[WorkerRecord]:
    """Pick the overview's workers, so that old bans never crowd out those who need a look."""
    order = [WorkerStatus(name) for name in ("banned", "watch", "biased", "ok", "new")]
    in_turn = zip_longest(*(riskiest(status)[:SHORTLIST] for status in order[:3]))
    picked = [record for turn in in_turn for record in turn if record][:SHORTLIST]
    for status in order[3:]:
        picked += riskiest(status)[: SHORTLIST - len(picked)]
    return sorted(picked, key=lambda record: order.index(record.status))


def axis_step(last: int) -> int:
    """Return a round step that gives an axis from 0 to `last` at most seven ticks."""
    steps = (digit * 10**power for power in range(20) for digit in (1, 2, 5))
    return int(next(step for step in steps if last < 7 * step))


def _visible(value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, Markup):
        return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], value)
    return value


templates = Environment(
    loader=PackageLoader("streamer.web"),
    autoescape=True,
    finalize=_visible,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(
    alpha=wording.alpha,
    confidence=wording.confidence,
    moment=wording.moment,
    number=wording.number,
    percent=wording.percent,
)
templates.globals.update(
    axis_step=axis_step,
    between=wording.between,
    counted=wording.counted,
    diagnostics=wording.diagnostics,
    examples=wording.examples,
    facts=wording.facts,
    grid_of=grid_of,
    HOLDS=wording.HOLDS,
    KINDS=wording.KINDS,
)
