"""Workers who share a source: a bloc, a declared group, or all the models together.

Five prompts of one model are not five opinions. So a source's votes in a cell are discounted for
their `cohesion`, the correlation of their errors. The source is one voice, and its votes are judged
only by voices outside it. Models judge nobody.
"""

from collections.abc import Sequence
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from streamer.arrays import Bools, Floats, Ints, Records
from streamer.core.api.blocs import Finding
from streamer.core.api.policy import WorkerKind
from streamer.core.compiled import compiled_in_place
from streamer.core.kinds.ballots import INDEPENDENT, MODELS, group_ballots
from streamer.core.kinds.correlation import compiled_discount, discount
from streamer.core.ledger.table import Flag, Float64, Int32, Table, floats, ints, whole

_MODELS_COHESION = 0.6  # models of different makers err alike too
_MODELS_NAME = "models"
_POOR, _SOUND = (5, 2.0), (10, 3.0)  # the lead in known answers: at least, and in standard errors


class WorkerSources(Table):
    """One row for each worker."""

    source: Int32


class Strengths(Table):
    """One row for each source."""

    BLANK = {"cohesion": 1.0}

    cohesion: Float64  # 1 if its members always copy it, and 0 if they are independent
    is_viewpoint: Flag  # only subjective views show it, so its members count as independent


class Group(NamedTuple):
    """Workers whom a search found to share a source."""

    members: Ints
    cohesion: float | None  # None if they are a former bloc that the votes could not test


class Example(NamedTuple):
    """A cell on which a bloc and the other people differ."""

    cell: int
    label: str
    others: str


class BlocComparison(Struct, array_like=True):
    """How a bloc compares with the other people."""

    pairs: int = 0  # of members, on one item
    alike: int = 0
    compared: int = 0  # items that others labelled too
    divided: int = 0
    known_for: int = 0  # of those
    known_against: int = 0
    examples: list[Example] = []

    @property
    def finding(self) -> Finding:
        """Say who is right. People check the consensus's mistakes, which flatters a bloc."""
        lead = self.known_for - self.known_against
        least, errors = _SOUND if lead > 0 else _POOR
        if abs(lead) < max(least, errors * sqrt(self.known_for + self.known_against)):
            return "unknown"
        return "sound" if lead > 0 else "poor"


class Found(Struct):
    """A bloc that nobody declared."""

    name: str
    members: dict[int, list[int]] = {}  # by each view that shows it


class Named(Struct):
    """The sources beyond INDEPENDENT and MODELS."""

    groups: dict[str, int] = {}  # declared
    count: int = MODELS + 1
    found: dict[int, Found] = {}  # by source
    ever_found: int = 0
    comparisons: dict[int, dict[int, BlocComparison]] = {}  # by view, then source
    findings: dict[int, Finding] = {}  # by source, where it is not unknown


class Shares(NamedTuple):
    """How the votes of a window count."""

    source: Ints  # (vote,)
    share: Floats
    peers: Ints  # the voices that may judge it
    voices: Ints  # (cell,)
    models_only: Bools


class Sources:
    """The only writer of who shares a source with whom."""

    def __init__(self) -> None:
        self.by_worker, self.strengths, self.named = WorkerSources(), Strengths(), Named()
        self.strengths.reserve(self.named.count)
        self.strengths.cohesion[MODELS] = _MODELS_COHESION

    def declare(self, worker: int, kind: WorkerKind, group: str | None) -> bool:
        """Give a worker the source that their kind and group call for. Say whether it is new."""
        named, before = self.named, self.by_worker.source[worker]
        source = before if before in named.found else INDEPENDENT
        if kind == "model":
            source = MODELS
        elif group is not None:
            source = named.groups.get(group) or named.groups.setdefault(group, self.add())
        self.by_worker.source[worker] = source
        if source != before and before in named.found:
            self._untie(worker)
        return source != before

    def erase(self, worker: int) -> None:
        """Forget a worker."""
        self.by_worker.clear(worker)
        self._untie(worker)

    def tie(self, view: int, groups: Sequence[Group]) -> None:
        """Replace the blocs that a view shows. One that is mostly a known one keeps its name."""
        found, by_worker = self.named.found, whole(self.by_worker.source)
        for bloc in found.values():
            bloc.members.pop(view, None)
        for members, cohesion in groups:
            shared = {
                s: int((by_worker[members] == s).sum())
                for s in found
                if view not in found[s].members
            }
            source = max(shared, key=shared.__getitem__, default=None)
            if (
                source is None
                or 2 * shared[source] < min(len(members), (by_worker == source).sum()) + 1
            ):
                found[source := self.add()] = Found(self._new_name())
            found[source].members[view] = members.tolist()
            if cohesion is not None:
                self.strengths.cohesion[source] = round(cohesion, 2)
        by_worker[np.isin(by_worker, list(found))] = INDEPENDENT
        for source, bloc in list(found.items()):
            members = np.array([each for seen in bloc.members.values() for each in seen], np.intp)
            members = np.unique(members[by_worker[members] == INDEPENDENT])
            if len(members) > 1:
                by_worker[members] = source
            else:
                del found[source]

    def mark_viewpoints(self, subjective: set[int]) -> None:
        """Take the subjective views. A bloc that no other view shows is a viewpoint."""
        for source, bloc in self.named.found.items():
            self.strengths.is_viewpoint[source] = subjective.issuperset(bloc.members)

    def found_in(self, view: int) -> list[Ints]:
        """Return the members of each bloc that a view has shown."""
        shown = (bloc.members.get(view) for bloc in self.named.found.values())
        return [np.array(members, np.intp) for members in shown if members]

    def compare(self, view: int, comparisons: dict[int, BlocComparison]) -> None:
        """Take how the blocs stand in a view."""
        named = self.named
        named.comparisons[view] = comparisons
        findings = {source: self.comparison_of(source).finding for source in self.in_use()}
        named.findings = {source: each for source, each in findings.items() if each != "unknown"}

    def comparison_of(self, source: int) -> BlocComparison:
        """Return how a bloc stands in all views together."""
        parts = [each[source] for each in self.named.comparisons.values() if source in each]
        *counts, _ = zip(*map(astuple, [BlocComparison(), *parts]), strict=True)
        totals: list[Any] = [sum(each) for each in counts]
        total = BlocComparison(*totals)
        total.examples = [example for part in parts for example in part.examples]
        return total

    def in_use(self) -> list[int]:
        """Return the sources that are blocs. All the models are one, once there are two."""
        sizes = np.bincount(whole(self.by_worker.source), minlength=MODELS + 1)
        sizes[INDEPENDENT], sizes[MODELS] = 0, sizes[MODELS] > 1
        return list(np.flatnonzero(sizes).tolist())

    def undecided(self) -> list[int]:
        """Return the blocs of people that known answers have shown neither right nor wrong."""
        if self.named.count == MODELS + 1:
            return []
        blocs = (s for s in self.in_use() if s != MODELS and not self.strengths.is_viewpoint[s])
        return [s for s in blocs if s not in self.named.findings]

    def models(self) -> list[int]:
        """Return the workers who are models."""
        return list(np.flatnonzero(whole(self.by_worker.source) == MODELS).tolist())

    def name_of(self, source: int) -> str | None:
        """Return a source's name as a bloc."""
        if source <= MODELS:
            return _MODELS_NAME if source == MODELS and len(self.models()) > 1 else None
        if found := self.named.found.get(source):
            return found.name
        return next(name for name, each in self.named.groups.items() if each == source)

    def _new_name(self) -> str:
        self.named.ever_found += 1
        name = f"bloc-{self.named.ever_found}"
        return self._new_name() if name in self.named.groups else name

    def _untie(self, worker: int) -> None:
        for bloc in self.named.found.values():
            for members in bloc.members.values():
                members[:] = [each for each in members if each != worker]

    def add(self) -> int:
        """Return a new source."""
        self.named.count += 1
        self.strengths.reserve(self.named.count)
        return self.named.count - 1

    def shares(self, cell: Ints, worker: Ints, counted: Bools, cells: int) -> Shares:
        """Do for a whole window what `share_out` does for one cell."""
        source = ints(self.by_worker.source, worker)
        if (viewpoints := whole(self.strengths.is_viewpoint)).any():
            source[viewpoints[source]] = INDEPENDENT
        share, own_voice = np.ones(len(cell)), counted.astype(np.intp)
        voices = np.bincount(cell[counted & (source == INDEPENDENT)], minlength=cells)
        models = np.zeros(cells, np.intp)
        if len(tied := np.flatnonzero(source)):
            keys, group = np.unique(
                cell[tied] * self.named.count + source[tied], return_inverse=True
            )
            members = np.bincount(group[counted[tied]], minlength=len(keys))
            share[tied] = discount(floats(self.strengths.cohesion, source[tied]), members[group])
            own_voice[tied] = (members[group] > 0) & (source[tied] != MODELS)
            voices += np.bincount(keys[members > 0] // self.named.count, minlength=cells)
            models[cell[counted & (source == MODELS)]] = 1
        peers = (voices - models)[cell] - own_voice
        return Shares(source, share, peers, voices, (voices == 1) & (models == 1))


@compiled_in_place
def share_out(
    ballots: Records, count: int, strengths: Records, groups: Ints
) -> tuple[int, int, bool]:
    """Do `group_ballots`, and set each ballot's share."""
    found = group_ballots(ballots, count, groups)
    for place in range(count):
        ballot = ballots[place]
        members = 1 if ballot.group == INDEPENDENT else groups[ballot.group, 1]
        ballot.share = compiled_discount(strengths[ballot.source].cohesion, members)
    return found
