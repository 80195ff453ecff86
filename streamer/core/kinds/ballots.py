"""A cell's votes as a table, for the models that compiled code runs."""

from streamer.arrays import Ints, Records
from streamer.core.compiled import compiled_in_place
from streamer.core.ledger.table import Flag, Float64, Int32, Table

INDEPENDENT, MODELS = 0, 1  # sources; a higher one is a bloc or a declared group
MAX_GROUPS = 64  # sources that are told apart within one cell
NEVER = 2.0  # a `sure` that no peers reach


class Ballots(Table):
    """Scratch rows. The first fields are as in a Ballot; the last are what gold or peers say."""

    row: Int32
    skill: Int32
    slot: Int32
    code: Int32
    number: Float64
    share: Float64
    source: Int32
    group: Int32  # the source, numbered within the cell; INDEPENDENT and MODELS stay as they are
    counted: Flag
    peers: Int32  # independent voices that may judge it
    sure: Float64  # judge it if they are this sure of the item
    learn: Flag

    judged: Flag
    right: Float64  # chance that it is right, all things considered
    leave_one_out: Float64  # the same with the label itself left out
    certainty: Float64  # how much the others say, from 0 to 1
    expected: Float64  # the mean of `leave_one_out` for a typical worker
    typical: Float64  # chance, or density, of this label from a typical worker
    consensus: Float64  # the others' best value


@compiled_in_place
def group_ballots(ballots: Records, count: int, groups: Ints) -> tuple[int, int, bool]:
    """Set one cell's ballots' groups and peers. Neither its own source nor a model judges a vote.

    Return how many groups and voices there are, and whether only models speak. `groups` is filled
    as (group, 2), with each one's source and counted members.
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
            ballot.peers = people - ballot.counted
        else:
            ballot.peers = people - (groups[ballot.group, 1] > 0 and ballot.group != MODELS)
    return used, voices, voices > 0 and not people
