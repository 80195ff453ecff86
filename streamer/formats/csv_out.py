"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from streamer.core.api.outputs import Consensus, Grade, WorkerRecord

_ROWS_PER_CHUNK = 2_000
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_SUSPECT = re.compile(r'[,\n]"?[\s=+\-@\uff1d\uff0b\uff0d\uff20]')  # may be the start of one
_HARMLESS = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]", re.ASCII)
_CONSENSUS = (
    "item,view,label,confidence,labels,status,needs,low,high,gold,"
    "runner_up,runner_up_confidence,ruled"
)
_WORKERS = (
    "worker,status,labels,accuracy,accuracy_low,accuracy_high,banned_at,reason,"
    "scored,gold_right,gold_wrong,risk,forecast,held,bias,kind,group,bloc"
)


def csv_chunks(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Yield a CSV file piece by piece. Text that would run as a formula gets a leading '."""
    pending = chain([header], rows)
    while batch := list(islice(pending, _ROWS_PER_CHUNK)):
        # One search of the text costs far less than a look at each cell, and seldom finds anything.
        text = _written(batch)
        yield _written(map(_as_text, batch)) if _SUSPECT.search(f",{text}") else text


def for_excel(chunks: Iterable[str]) -> Iterator[str]:
    """Put a byte-order mark first, without which Excel takes UTF-8 for a local code page."""
    return chain(["\ufeff"], chunks)


def consensus_csv(rows: Iterable[Consensus]) -> Iterator[str]:
    """Yield the consensus as a CSV file, piece by piece."""
    return csv_chunks(_CONSENSUS.split(","), map(_consensus_cells, rows))


def workers_csv(rows: Iterable[WorkerRecord]) -> Iterator[str]:
    """Yield the workers as a CSV file, piece by piece."""
    return csv_chunks(_WORKERS.split(","), map(_worker_cells, rows))


def overall_csv(grades: Iterable[Grade]) -> Iterator[str]:
    """Yield the overall grades as a CSV file, piece by piece."""
    return csv_chunks(("item", "grade"), ((row.item, row.grade) for row in grades))


def _written(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def _as_text(row: Sequence[object]) -> list[object]:
    return [
        f"'{cell}"
        if isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell)
        else cell
        for cell in row
    ]


def _worker_cells(row: WorkerRecord) -> tuple[object, ...]:
    accuracy = (round(share, 4) for share in (row.accuracy, row.accuracy_low, row.accuracy_high))
    verdict = row.worker, row.status.value, row.labels, *accuracy, row.banned_at, row.reason
    evidence = row.scored, row.gold_right, row.gold_wrong, round(row.risk, 4)
    bias = "; ".join(view.bias for view in row.views.values() if view.bias)
    return (
        *verdict,
        *evidence,
        round(row.forecast, 4),
        row.held,
        bias,
        row.kind,
        row.group,
        row.bloc,
    )


def _consensus_cells(row: Consensus) -> tuple[object, ...]:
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
        "true" if row.gold else "false",
        row.runner_up,
        None if second is None else _millionths(second),
        "true" if row.ruled else "false",
    )


def _millionths(share: float) -> float:
    return (share * 1e6 + 0.5) // 1 / 1e6  # `round` to six places costs five times as much
