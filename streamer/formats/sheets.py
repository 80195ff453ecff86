"""The tables that streamer writes: their columns, and how a record becomes a row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from streamer.core.api.blocs import Bloc
from streamer.core.api.events import Item
from streamer.core.api.outputs import Alert, Consensus, WorkerRecord
from streamer.core.api.review import ReviewItem

_TYPES = {"": str, "int": int, "float": float, "bool": bool}


class Sheet(NamedTuple):
    """A table's columns with their types. Any cell may be None."""

    columns: dict[str, type]
    cells: Callable[[Any], Sequence[object]]

    def json_lines(self, records: Iterable[Any]) -> Iterator[str]:
        """Yield each record as a line of JSON."""
        for record in records:
            row = dict(zip(self.columns, self.cells(record), strict=True))
            yield msgspec.json.encode(row).decode() + "\n"


def _sheet(columns: str, cells: Callable[[Any], Sequence[object]] = tuple) -> Sheet:
    parts = (column.partition(":") for column in columns.split())
    return Sheet({name: _TYPES[kind] for name, _, kind in parts}, cells)


def _fields(columns: str) -> Sheet:
    """Return a sheet of a record's own fields, with six decimals at most."""
    sheet = _sheet(columns)
    values = attrgetter(*sheet.columns)
    return sheet._replace(
        cells=lambda row: [round(x, 6) if isinstance(x, float) else x for x in values(row)]
    )


def _millionths(share: float) -> float:
    return (share * 1e6 + 0.5) // 1 / 1e6  # `round` to six places costs five times as much


def _consensus(row: Consensus) -> tuple[object, ...]:
    second = row.runner_up_confidence
    return (
        row.item,
        row.view,
        row.label,
        _millionths(row.confidence),
        row.labels,
        row.status,
        row.needs,
        row.low,
        row.high,
        row.gold,
        row.runner_up,
        None if second is None else _millionths(second),
        row.ruled,
        row.models_only,
        row.score,
    )


def _worker(row: WorkerRecord) -> tuple[object, ...]:
    accuracy = (round(share, 4) for share in (row.accuracy, row.accuracy_low, row.accuracy_high))
    verdict = row.worker, row.status.value, row.labels, *accuracy, row.banned_at, row.reason
    evidence = row.scored, row.gold_right, row.gold_wrong, round(row.risk, 4)
    bias = "; ".join(view.bias for view in row.views.values() if view.bias)
    source = row.kind, row.group, row.bloc, row.team, row.qualification
    return *verdict, *evidence, round(row.forecast, 4), row.held, bias, *source


def _alert(row: Alert) -> tuple[object, ...]:
    return row.kind.value, row.worker, row.item, row.view, row.reason


def _bloc(row: Bloc) -> tuple[object, ...]:
    figures, members = (row.labels, row.alike, row.differs), msgspec.json.encode(row.members)
    return row.bloc, row.origin, members.decode(), *figures, row.finding, row.reason


def _review(entry: tuple[ReviewItem, Item | None]) -> tuple[object, ...]:
    row, about = entry
    answer = row.item, row.view, row.label, _millionths(row.confidence), row.reason
    shown = (about.text, about.url) if about else ("", "")
    return *answer, row.doubt, row.status, *shown, None, None, None


CONSENSUS = _sheet(
    "item view label confidence:float labels:int status needs:int low:float high:float gold:bool "
    "runner_up runner_up_confidence:float ruled:bool models_only:bool score:float",
    _consensus,
)
WORKERS = _sheet(
    "worker status labels:int accuracy:float accuracy_low:float accuracy_high:float banned_at:int "
    "reason scored:int gold_right:int gold_wrong:int risk:float forecast:float held bias "
    "kind group bloc team qualification",
    _worker,
)
ALERTS = _sheet("kind worker item view reason", _alert)
OVERALL = _sheet("item grade:float", attrgetter("item", "grade"))
VOTES = _sheet(
    "item view worker label consensus agrees:bool counted:bool weight:float time:float id"
)
PAY = _sheet("worker labels:int counted:int agreeing:int tasks:int")
# The last three columns are the expert's to fill in.
REVIEW = _sheet(
    "item view label confidence:float reason doubt status text url ruling by note", _review
)
SOFT_LABELS = _sheet("item view label probability:float share:float")
RANKING = _fields(
    "name view score:float low:float high:float comparisons:int basis judge ahead_of_next:bool "
    "labels_needed:int reason"
)
PREFERENCES = _fields(
    "item view prompt chosen rejected confidence:float strength:float chosen_system rejected_system"
)
MODELS = _fields(
    "worker group view labels:int compared:int accuracy:float accuracy_low:float "
    "accuracy_high:float model_agreement:float person_agreement:float stand_in reason "
    "constant constant_accuracy:float correlation:float offset:float distance:float "
    "constant_distance:float left_lean:float both_orders:int order_consistency:float "
    "labels_saved:float"
)
_ACCURACY = "labels:int accuracy:float accuracy_low:float accuracy_high:float"
_CHECKS = "checked:int accepted:int accepted_share:float seconds:float median_seconds:float"
TEAMS = _fields(f"team workers:int {_ACCURACY} banned:int {_CHECKS}")
WORK = _fields(f"worker team {_ACCURACY} banned:bool {_CHECKS}")
RELABEL = _fields("item view label guideline changed_in basis")
BLOCS = _sheet("bloc origin members labels:int alike:float differs:float finding reason", _bloc)

SHEETS = {
    "consensus": CONSENSUS,
    "workers": WORKERS,
    "overall": OVERALL,
    "votes": VOTES,
    "pay": PAY,
    "review": REVIEW,
    "audit": REVIEW,
    "soft_labels": SOFT_LABELS,
    "ranking": RANKING,
    "preferences": PREFERENCES,
    "teams": TEAMS,
    "work": WORK,
    "relabel": RELABEL,
    "blocs": BLOCS,
    "models": MODELS,
}
