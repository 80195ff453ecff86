"""A worker or an item that only the file's name gives."""

from collections.abc import Iterator, Sequence
from itertools import islice

from streamer.formats.cells import Values
from streamer.formats.columns import Columns
from streamer.formats.gather import has_objects
from streamer.formats.source import Source

_SAMPLE_ROWS = 5_000


def role_in_name(
    source: Source,
    columns: Columns,
    missing: Sequence[str],
    keys: Iterator[tuple[object, ...]],
    values: Values,
) -> dict[str, str]:
    """Give the file's name the one role that no column has, or raise BadFile.

    It takes several files for a name to tell anything apart. `keys` has each row's other roles:
    if they come again and again, the file holds many workers, in a column of some other name.
    """
    if not missing:
        return {}
    if len(missing) == 1 and source.is_one_of_many:
        sample = list(map(repr, islice(keys, _SAMPLE_ROWS)))
        if len(set(sample)) >= 0.9 * len(sample) or (has_objects(values) and not columns.free()):
            return {missing[0]: source.own_name}
    raise columns.missing(missing[0])
