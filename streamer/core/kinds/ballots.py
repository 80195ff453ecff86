"""A cell's votes as a table, for the models that compiled code runs."""

from streamer.core.ledger.table import Flag, Float64, Int32, Table

INDEPENDENT, MODELS = 0, 1  # sources; a higher one is a bloc or a declared group
MAX_GROUPS = 64  # sources that are told apart within one cell
HIDDEN_VOTES = 3  # the errors that a crowd shares cool even one vote, as if there were these too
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
