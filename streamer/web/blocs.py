"""Where the members of a bloc stand, and which decisions about them were made as one."""

from collections import defaultdict
from typing import NamedTuple

from streamer.core.api.blocs import Bloc
from streamer.core.api.outputs import WorkerRecord, WorkerStatus
from streamer.core.project import Project
from streamer.web.wording import ENGINE


class BlocMembers(NamedTuple):
    """What a bloc's card says of its members."""

    by_state: dict[str, list[str]]  # names, under words such as "banned by streamer"
    decisions: dict[str, int]  # as each record has them
    banned: int
    trusted: int
    undoable: int
    are_models: bool


def members_of(engine: Project, bloc: Bloc) -> BlocMembers:
    """Return where a bloc's members stand."""
    records = [record for name in bloc.members if (record := engine.worker(name))]
    by_state = defaultdict(list)
    for record in records:
        if state := _state_of(record):
            by_state[state].append(record.worker)
    return BlocMembers(
        dict(by_state),
        {record.worker: record.decisions for record in records},
        sum(record.status is WorkerStatus.BANNED for record in records),
        sum(record.trusted for record in records),
        sum(is_undoable(record, bloc.bloc) for record in records),
        all(record.kind == "model" for record in records),
    )


def mark_of(bloc: str) -> str:
    """Return how the reason of a bloc's decision starts. An undo finds it if the bloc is gone."""
    return f"Bloc {bloc}: "


def is_undoable(record: WorkerRecord, bloc: str) -> bool:
    """Say whether the last that a person decided about a worker was decided for this bloc."""
    in_force: list[str] = []
    for decision in record.history:
        if decision.action == "undo":
            del in_force[-1:]
        elif decision.by != ENGINE:
            in_force.append(decision.reason)
    return bool(in_force) and in_force[-1].startswith(mark_of(bloc))


def _state_of(record: WorkerRecord) -> str:
    made = [each for each in record.history if each.action in ("ban", "unban", "trust")]
    if record.status is WorkerStatus.BANNED:
        return "banned by streamer" if made and made[-1].by == ENGINE else "banned by a person"
    if record.trusted:
        return "trusted"
    if record.held:
        return "with a ban that is held"
    if made and made[-1].action == "unban":
        return "released, as the evidence no longer stands" if made[-1].by == ENGINE else "cleared"
    return ""
