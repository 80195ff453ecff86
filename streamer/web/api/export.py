"""Download a project's results as files."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query
from starlette.responses import StreamingResponse

from streamer.core.api.events import DEFAULT_PROJECT
from streamer.core.api.fields import shown
from streamer.core.api.outputs import ItemStatus, WorkerRecord
from streamer.core.project import Project
from streamer.core.reports.overall import graded_views, grades_of
from streamer.formats.csv_out import for_excel, sheet_csv
from streamer.formats.exports import ALWAYS, FILES, CannotExport, Period, export, records
from streamer.formats.sheets import SHEETS
from streamer.store.base import Store, all_consensus
from streamer.web.access import needs
from streamer.web.inspector import Inspector
from streamer.web.lookup import MAX_PAGE, Copies, ProjectName, Service, summary_of
from streamer.web.periods import TeamPeriod
from streamer.web.questions import check_team

router = APIRouter(tags=["Download"], dependencies=[needs("read")])

Progress = Annotated[ItemStatus | None, Query(description="Only items with this status.")]
Excel = Annotated[
    bool, Query(description="Start a CSV file with a byte-order mark, as Excel needs for accents.")
]
TableName = Annotated[Literal[tuple(SHEETS)], Query(description="Which table.")]  # type: ignore[valid-type]

_IN_MEMORY_BYTES, _CHUNK_BYTES = 8 << 20, 1 << 16
_STORED = ("consensus", "workers", "overall")  # the others are made from a copy of the project


class Csv(StreamingResponse):
    """A table that is sent as it is read."""

    media_type = "text/csv"


class JsonLines(StreamingResponse):
    """One record a line."""

    media_type = "application/x-ndjson"


class JsonDownload(StreamingResponse):
    """A document in another program's format."""

    media_type = "application/json"


class Xml(StreamingResponse):
    """A labelling interface."""

    media_type = "application/xml"


_RESPONSES = {"csv": Csv, "jsonl": JsonLines, "json": JsonDownload, "xml": Xml}


@router.get("/consensus.csv", response_class=Csv, status_code=200)
def export_consensus(
    copies: Copies,
    period: TeamPeriod,
    project: ProjectName = DEFAULT_PROJECT,
    status: Progress = None,
    excel: Excel = False,
) -> Csv:
    """The whole consensus as CSV."""
    _check_period(copies, project, "consensus.csv", period)
    return _stored_csv(copies.store, project, "consensus", excel, status)


@router.get("/workers.csv", response_class=Csv, status_code=200)
def export_workers(
    copies: Copies, period: TeamPeriod, project: ProjectName = DEFAULT_PROJECT, excel: Excel = False
) -> StreamingResponse:
    """Every worker as CSV. For a period or a team, it is work.csv."""
    if period != ALWAYS:
        return _download(copies, project, "work.csv", period, excel)
    return _stored_csv(copies.store, project, "workers", excel)


@router.get("/overall.csv", response_class=Csv, status_code=200)
def export_overall(
    service: Service, project: ProjectName = DEFAULT_PROJECT, excel: Excel = False
) -> Csv:
    """Each item's overall grade as CSV; 404 unless two or more views are ordinal or numeric."""
    return _stored_csv(service.store, project, "overall", excel)


@router.get("/table.jsonl", response_class=JsonLines, status_code=200)
def export_table(
    service: Service,
    copies: Copies,
    name: TableName,  # type: ignore[valid-type]
    period: TeamPeriod,
    project: ProjectName = DEFAULT_PROJECT,
    status: Progress = None,
) -> JsonLines:
    """Any of the tables as JSON Lines, with numbers as numbers and text exactly as it came."""
    lines = SHEETS[name].json_lines
    _check_period(copies, project, f"{name}.csv", period)
    if name in _STORED:
        return JsonLines(_joined(lines(_stored(service.store, project, name, status))))
    return JsonLines(_made(copies, project, lambda copy: lines(records(copy, name, period))))


def _add_route(name: str) -> None:
    def download(
        copies: Copies,
        period: TeamPeriod,
        project: ProjectName = DEFAULT_PROJECT,
        excel: Excel = False,
    ) -> StreamingResponse:
        return _download(copies, project, name, period, excel)

    router.get(
        f"/{name}",
        name="export_" + name.translate({ord("."): "_", ord("-"): "_"}),
        description=FILES[name].about,
        response_class=_RESPONSES[name.rpartition(".")[2]],
        status_code=200,
    )(download)


def _download(
    copies: Inspector, project: str, name: str, period: Period, excel: bool
) -> StreamingResponse:
    _check_period(copies, project, name, period)
    response = _RESPONSES[name.rpartition(".")[2]]
    marked = for_excel if excel and response is Csv else iter
    return response(_made(copies, project, lambda copy: marked(export(copy, name, period))))


def _check_period(copies: Inspector, project: str, name: str, period: Period) -> None:
    if period != ALWAYS and not (name in FILES and FILES[name].by_period):
        can = ", ".join(each for each, file in FILES.items() if file.by_period)
        raise HTTPException(422, f"since, until and team apply only to {can}")
    check_team(copies, project, period.team)


def _stored_csv(
    store: Store, project: str, name: str, excel: bool, status: ItemStatus | None = None
) -> Csv:
    chunks = sheet_csv(SHEETS[name], _stored(store, project, name, status))
    return Csv(for_excel(chunks) if excel else chunks)


def _stored(store: Store, project: str, name: str, status: ItemStatus | None) -> Iterable[Any]:
    summary = summary_of(store, project)
    if name == "workers":
        return _all_workers(store, project)
    if name == "consensus":
        return all_consensus(store, project, status)
    if not graded_views(summary):
        needed = "an overall grade takes two or more ordinal or numeric views"
        raise HTTPException(404, f"project {shown(project)} has no grades: {needed}")
    return grades_of(summary, all_consensus(store, project))


def _all_workers(store: Store, project: str) -> Iterator[WorkerRecord]:
    after = None
    while page := store.workers_by_name(project, after, MAX_PAGE):
        yield from page
        after = page[-1].worker


def _joined(lines: Iterator[str]) -> Iterator[str]:
    """Each piece of a response costs a trip to a thread."""
    return iter(lambda: "".join(islice(lines, MAX_PAGE)), "")


def _made(
    copies: Inspector, project: str, write: Callable[[Project], Iterable[str]]
) -> Iterator[bytes]:
    """Write the whole file first, so that a slow reader keeps nobody else from the copy."""
    file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115  # closed once it is sent

    def fill(copy: Project) -> None:
        for chunk in write(copy):
            file.write(chunk.encode())

    def pieces() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(partial(file.read, _CHUNK_BYTES), b"")

    try:
        copies.read(project, fill)
    except BaseException as error:
        file.close()
        if isinstance(error, CannotExport):
            raise HTTPException(404, str(error)) from None
        raise
    return pieces()


for _name in FILES:
    _add_route(_name)
