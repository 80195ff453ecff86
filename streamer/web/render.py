"""The templates that the live page and the report share, and their helpers."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby, zip_longest
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup, escape

from streamer.core.api.evaluation import Rank
from streamer.core.api.outputs import (
    Alert,
    Consensus,
    Decision,
    Summary,
    WorkerRecord,
    WorkerStatus,
)
from streamer.core.compiled import cache_folder
from streamer.core.project import Project
from streamer.web import media, overview, spelling, wording
from streamer.web.kinds import kind_of

MAX_GRID_CLASSES = 12
SHORTLIST = 8
LATEST_ALERTS = 5

# Control characters, those without width, and those that reverse the text after them.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_LINE_END = re.compile(r"\r\n?|\n")


class ConfusionGrid(NamedTuple):
    """A confusion matrix cut to the classes that matter most."""

    classes: list[str]
    rows: list[tuple[str, float, list[float]]]  # truth, its count, the share given each class
    left_out: int


def subjective_views(summary: Summary) -> list[str]:
    """Return the views that ask for opinions."""
    return [name for name in summary.views if summary.policy.is_subjective(name)]


def only_opinions(summary: Summary) -> bool:
    """Say whether no view has a true answer, so that nobody can be said to be wrong."""
    return bool(summary.views) and subjective_views(summary) == [*summary.views]


def divisive(engine: Project, view: str) -> list[Consensus]:
    """Return a view's items that have several labels, those that divide people most first."""
    rows = (row for row in engine.consensus() if row.view == view and row.labels > 1)
    return sorted(rows, key=attrgetter("confidence"))  # which is here the commonest answer's share


def rankings_of(engine: Project) -> dict[str, list[Rank]]:
    """Return the ranking of each view that has one."""
    return {view: [*ranks] for view, ranks in groupby(engine.ranking(), attrgetter("view"))}


def tabs_of(summary: Summary) -> list[tuple[str, str]]:
    """Return the page and title of each of a project's tabs, leaving out those with nothing."""
    compared = any(kind_of(view.scale).is_ranked for view in summary.views.values())
    tabs = {
        "project": "Overview",
        "review": "Review",
        "audit": "" if only_opinions(summary) else "Audit",
        "items": "Items",
        "opinions": "Opinions" if subjective_views(summary) else "",
        "ranking": "Ranking" if summary.systems or compared else "",
        "workers": "Workers",
        "teams": "Teams" if summary.teams else "",
        "blocs": "Blocs and models" if summary.models else "Blocs" if summary.blocs else "",
        "alerts": "Alerts",
    }
    return [tab for tab in tabs.items() if tab[1]]


def grid_of(confusion: Mapping[str, Mapping[str, float]], order: Sequence[str]) -> ConfusionGrid:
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
    return ConfusionGrid(classes, rows, len(weight) - len(classes))


def mix_ups(confusion: Mapping[str, Mapping[str, float]]) -> list[tuple[str, str, float]]:
    """Return each truth, a wrong answer to it and that answer's share, the commonest first."""
    found = [
        (truth, label, count / total)
        for truth, given in confusion.items()
        if (total := sum(given.values()))
        for label, count in given.items()
        if label != truth
    ]
    return sorted(found, key=lambda each: -each[2])


def by_person(record: WorkerRecord) -> Decision | None:
    """Return the ban in force, if a person made it. The worker's risk then says nothing of it."""
    bans = [each for each in record.history if each.action == "ban"]
    in_force = bans and record.status is WorkerStatus.BANNED
    return bans[-1] if in_force and bans[-1].by != wording.ENGINE else None


def without_replaced(alerts: Sequence[Alert]) -> list[Alert]:
    """Leave out the ending of an alert that a newer one replaced, since nothing was resolved."""
    place = attrgetter("kind", "worker", "view", "item", "event")
    begun = {place(alert): alert.id for alert in alerts if alert.state == "firing"}
    return [a for a in alerts if a.state == "firing" or begun.get(place(a)) in (None, a.resolves)]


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


def ticks_of(least: float, most: float) -> list[float]:
    """Return a few round numbers, evenly spaced, of which the first and last enclose a range."""
    rough = ((most - least) or 1) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(digit * power for digit in (1, 2, 5, 10) if digit * power >= rough)
    first = math.floor(least / step)
    return [round(at * step, 12) for at in range(first, max(math.ceil(most / step), first + 1) + 1)]


def _visible(value: Any) -> Any:
    if isinstance(value, str) and not (isinstance(value, Markup) or value.isprintable()):
        return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], value)
    return value


def _named(text: str, href: str | None = None) -> Markup:
    """Set a name apart from the text around it, as a link if it has one."""
    shown = f"<bdi>{escape(_visible(wording.name(text)))}</bdi>"
    return Markup(f'<a href="{escape(href)}">{shown}</a>' if href else shown)


def _at(share: float) -> Markup:
    return Markup(f"{100 * share:.1f}%")


def _lines(text: str) -> Markup:
    """Keep the line breaks of what a person wrote. In a name they are spelled out instead."""
    lines = _LINE_END.split(text.replace("\t", " "))
    return Markup("<br>").join(escape(_visible(line)) for line in lines)


class _Compiled(FileSystemBytecodeCache):
    """Compiling the templates would take half a second of every replay."""

    def __init__(self) -> None:
        # Jinja notices a changed template, but not a change in the settings or filters built in.
        code = b"".join(Path(file).read_bytes() for file in (__file__, wording.__file__))
        super().__init__(str(cache_folder()), f"template-{crc32(code):08x}-%s")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):  # the cache may be read-only
            super().dump_bytecode(bucket)


templates = Environment(
    bytecode_cache=_Compiled(),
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
    duration=wording.duration,
    exact=escape,  # for a form's value, whose invisible characters must not be spelled out
    lines=_lines,
    money=wording.money,
    name=wording.name,
    moment=wording.moment,
    number=wording.number,
    percent=wording.percent,
)
templates.globals.update(
    STRENGTHS=wording.STRENGTHS,
    at=_at,
    named=_named,
    axis_step=axis_step,
    beside_a_person=wording.beside_a_person,
    between=wording.between,
    by_person=by_person,
    counted=wording.counted,
    diagnostics=wording.diagnostics,
    facts=wording.facts,
    grid_of=grid_of,
    mix_ups=mix_ups,
    misspellings=spelling.misspellings,
    needs_of=overview.needs_of,
    link_of=media.link_of,
    judge_facts=wording.judge_facts,
    kind_of=kind_of,
    only_opinions=only_opinions,
    period=wording.period,
    ticks_of=ticks_of,
    subjective_views=subjective_views,
    weakest=overview.weakest,
    without_replaced=without_replaced,
    within=wording.within,
    ACTIONS=wording.ACTIONS,
    DOUBTS=wording.DOUBTS,
    KINDS=wording.KINDS,
)
