"""A cell's votes as a table, for the models that compiled code runs."""

from streamer.core.ledger.table import Flag, Float64, Int32, Table

INDEPENDENT, MODELS = 0, 1  # sources; a higher one is a bloc or a declared group
MAX_GROUPS = 64  # sources that are told apart within one cell
HIDDEN_VOTES = 3  # the errors that a crowd shares cool even one vote, as if there were these too
NEVER = 2.0  # a `sure` that no peers reach


class Ballots(Table):
    """Scratch rows. The first fields are as in a Ballot; the last as in a Judgement."""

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
    right: Float64
    leave_one_out: Float64
    certainty: Float64
    expected: Float64
    typical: Float64
    consensus: Float64
