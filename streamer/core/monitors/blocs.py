"""Describe the blocs, and raise `bloc` for those that nobody declared, viewpoints apart."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec
import numpy as np

from streamer.core.api.blocs import Bloc, BlocExample, Finding
from streamer.core.api.fields import shown
from streamer.core.api.outputs import AlertKind
from streamer.core.fit.beliefs import Beliefs
from streamer.core.kinds.ballots import MODELS
from streamer.core.ledger.alerts import AlertBook, Subject
from streamer.core.ledger.entries import Worker
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import whole

_NAMED, _EXAMPLES, _QUOTED = 6, 5, 3
_CHANGED = 0.1  # of the members, for a new alert
_ENDINGS: dict[Finding, str] = {
    "unknown": "A few{more} gold answers or rulings on such items would show who is right. "
    "Until then, nobody is banned for the difference.",
    "poor": "So each of them now faces the usual tests.",
    "sound": "So none of them is banned for the difference.",
}


def blocs_of(ledger: Ledger, beliefs: Beliefs) -> list[Bloc]:
    """Return the blocs, found ones first. Their figures are as of the last refits."""
    by_worker = whole(beliefs.sources.by_worker.source)
    members = defaultdict[int, list[Worker]](list)
    for index in np.flatnonzero(np.isin(by_worker, beliefs.sources.in_use())).tolist():
        members[int(by_worker[index])].append(ledger.workers[index])
    blocs = [_bloc(ledger, beliefs, *each) for each in sorted(members.items())]
    return sorted(blocs, key=lambda bloc: bloc.origin != "found")


def report_blocs(alerts: AlertBook, ledger: Ledger, beliefs: Beliefs) -> None:
    """Raise, renew or resolve `bloc`."""
    named, is_viewpoint = beliefs.sources.named.found, beliefs.sources.strengths.is_viewpoint
    names = {bloc.name for source, bloc in named.items() if not is_viewpoint[source]}
    blocs = blocs_of(ledger, beliefs) if names else []
    found = {Subject(AlertKind.BLOC, bloc=bloc.bloc): bloc for bloc in blocs if bloc.bloc in names}
    for subject in [s for s in alerts.open if s.kind == AlertKind.BLOC and s not in found]:
        alerts.resolve(subject, "They count as independent workers again.")
    for subject, bloc in found.items():
        said = alerts.open[subject].evidence if subject in alerts.open else {}
        changed = {*said.get("members", ())} ^ {*bloc.members}
        if said.get("finding") != bloc.finding or len(changed) > _CHANGED * len(bloc.members):
            figures = "bloc", "alike", "differs", "finding", "known_for", "known_against"
            evidence = {name: getattr(bloc, name) for name in figures} | {
                "members": [*bloc.members]
            }
            evidence["examples"] = [
                {
                    "item": each.item,
                    "view": each.view,
                    "label": each.bloc_label,
                    "expected": each.others_label,
                }
                for each in bloc.examples
            ]
            alerts.fire(subject, bloc.reason, evidence)


def _bloc(ledger: Ledger, beliefs: Beliefs, source: int, members: list[Worker]) -> Bloc:
    sources = beliefs.sources
    comparison = sources.comparison_of(source)
    examples = [
        BlocExample(*ledger.place_of(cell), label, others)
        for cell, label, others in comparison.examples
        if ledger.cells.labels[cell]
    ]
    bloc = Bloc(
        project=ledger.name,
        bloc=sources.name_of(source) or "",
        origin="found" if source in sources.named.found else "declared",
        members=tuple(sorted(worker.name for worker in members)),
        labels=sum(ledger.voters.labels[worker.index] for worker in members),
        alike=round(comparison.alike / comparison.pairs, 4) if comparison.pairs else None,
        differs=round(comparison.divided / comparison.compared, 4) if comparison.compared else None,
        finding=comparison.finding,
        known_for=comparison.known_for,
        known_against=comparison.known_against,
        examples=tuple(examples[:_EXAMPLES]),
        reason="",
    )
    said = _sentences(bloc, source == MODELS, sources.strengths.is_viewpoint[source])
    return msgspec.structs.replace(bloc, reason=" ".join(said))


def _sentences(bloc: Bloc, of_models: bool, is_viewpoint: bool) -> Iterator[str]:
    *first, last = bloc.members
    if len(bloc.members) > _NAMED:
        first, last = first[: _NAMED - 1], f"{len(bloc.members) - _NAMED + 1:,} more"
    who = f"{', '.join(first)} and {last}" if first else last
    if of_models:
        yield f"Models err alike, so all of them count as one source: {who}."
    elif bloc.origin == "declared":
        yield f"The declared group {shown(bloc.bloc)} counts as one source: {who}."
    elif is_viewpoint:
        yield f"{who} share a viewpoint, {bloc.bloc}. Each of their votes counts in full."
    else:
        yield f"{who} often agree against the others, so they count as one source, {bloc.bloc}."
    if bloc.alike is not None:
        yield f"Any two of them give the same answer {bloc.alike:.0%} of the time."
    if bloc.differs is not None:
        items = ", ".join(shown(each.item) for each in bloc.examples[:_QUOTED])
        others, such = "people" if of_models else "other workers", items and f", such as {items}"
        yield f"They differ from the {others} on {bloc.differs:.0%} of items{such}."
    if is_viewpoint:
        return
    if bloc.origin == "found":
        yield "They may share a tool, or one reading of the guidelines."
    if known := bloc.known_for + bloc.known_against:
        yield (
            f"Known answers bear them out on {bloc.known_for:,} of those, "
            f"and the others on {bloc.known_against:,}."
        )
    if not of_models:
        yield _ENDINGS[bloc.finding].format(more=" more" if known else "")
