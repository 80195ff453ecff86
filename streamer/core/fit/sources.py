"""Workers who share a source: a bloc, a declared group, or all the models together.

Five prompts of one model are not five opinions. So each of a source's n votes in a cell gets a
share of weight / (1 + cohesion (n - 1)), the source is one voice, and its votes are judged only by
voices outside it. Models judge nobody.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from streamer.arrays import Bools, Floats, Ints, Records
from streamer.core.api.policy import WorkerKind
from streamer.core.compiled import compiled_in_place
from streamer.core.kinds.ballots import INDEPENDENT, MAX_GROUPS, MODELS
from streamer.core.ledger.table import Float64, Int32, Table, floats, ints

_ALL_MODELS_WEIGHT = 0.9  # of one person: models of different makers err alike too


class Ties(Table):
    """One row for each worker."""

    source: Int32


class Strengths(Table):
    """One row for each source."""

    BLANK = {"weight": 1.0, "cohesion": 1.0}

    weight: Float64
    cohesion: Float64  # 1 if its members always copy it, and 0 if they are independent


class Named(Struct):
    """The sources beyond INDEPENDENT and MODELS."""

    groups: dict[str, int] = {}  # declared
    count: int = MODELS + 1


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
        self.ties, self.strengths, self.named = Ties(), Strengths(), Named()
        self.strengths.reserve(self.named.count)
        self.strengths.weight[MODELS] = _ALL_MODELS_WEIGHT

    def declare(self, worker: int, kind: WorkerKind, group: str | None) -> bool:
        """Give a worker the source that their kind and group call for. Say whether it is new."""
        named, before = self.named, self.ties.source[worker]
        source = before if before != MODELS and before not in named.groups.values() else INDEPENDENT
        if kind == "model":
            source = MODELS
        elif group is not None:
            source = named.groups.get(group) or named.groups.setdefault(group, self.add())
        self.ties.source[worker] = source
        return source != before

    def add(self) -> int:
        """Return a new source."""
        self.named.count += 1
        self.strengths.reserve(self.named.count)
        return self.named.count - 1

    def shares(self, cell: Ints, worker: Ints, counted: Bools, cells: int) -> Shares:
        """Do for a whole window what `share_out` does for one cell."""
        source = ints(self.ties.source, worker)
        share, spoke = np.ones(len(cell)), counted.astype(np.intp)
        voices = np.bincount(cell[counted & (source == INDEPENDENT)], minlength=cells)
        models = np.zeros(cells, np.intp)
        if len(tied := np.flatnonzero(source)):
            keys, group = np.unique(
                cell[tied] * self.named.count + source[tied], return_inverse=True
            )
            members = np.bincount(group[counted[tied]], minlength=len(keys))
            weight, cohesion = (
                floats(each, source[tied])
                for each in (self.strengths.weight, self.strengths.cohesion)
            )
            share[tied] = weight / (1 + cohesion * np.maximum(members[group] - 1, 0))
            spoke[tied] = (members[group] > 0) & (source[tied] != MODELS)
            voices += np.bincount(keys[members > 0] // self.named.count, minlength=cells)
            models[cell[counted & (source == MODELS)]] = 1
        peers = (voices - models)[cell] - spoke
        return Shares(source, share, peers, voices, (voices == 1) & (models == 1))


@compiled_in_place
def share_out(
    ballots: Records, count: int, strengths: Records, groups: Ints
) -> tuple[int, int, bool]:
    """Set one cell's ballots' groups, shares and peers.

    Return how many groups and voices there are, and whether only models speak. `groups` is scratch:
    (group, 2), each one's source and counted members.
    """
    used, voices = MODELS + 1, 0
    groups[INDEPENDENT, 0], groups[MODELS, 0] = INDEPENDENT, MODELS
    groups[INDEPENDENT, 1] = groups[MODELS, 1] = 0
    for place in range(count):
        ballot, group = ballots[place], 0
        while group < used and groups[group, 0] != ballot.source:
            group += 1
        if group == used and used < MAX_GROUPS:
            groups[group, 0], groups[group, 1] = ballot.source, 0
            used += 1
        ballot.group = group = min(group, MAX_GROUPS - 1)
        if ballot.counted:
            voices += group == INDEPENDENT or not groups[group, 1]
            groups[group, 1] += 1
    people = voices - (groups[MODELS, 1] > 0)
    for place in range(count):
        ballot = ballots[place]
        if ballot.group == INDEPENDENT:
            ballot.share, ballot.peers = 1.0, people - ballot.counted
        else:
            members, source = groups[ballot.group, 1], strengths[ballot.source]
            ballot.share = source.weight / (1 + source.cohesion * max(members - 1, 0))
            ballot.peers = people - (members > 0 and ballot.group != MODELS)
    return used, voices, voices > 0 and not people
