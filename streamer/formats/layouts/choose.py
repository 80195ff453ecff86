"""Recognise a table of labels by its header."""

from streamer.formats.columns import Columns, can_name, likeness
from streamer.formats.layouts.appen import Appen
from streamer.formats.layouts.base import Layout
from streamer.formats.layouts.label_studio import LabelStudio
from streamer.formats.layouts.long import Long
from streamer.formats.layouts.mturk import MTurk
from streamer.formats.layouts.toloka import Toloka
from streamer.formats.layouts.wide import Wide
from streamer.formats.reading import Options
from streamer.formats.source import Source
from streamer.formats.table import Cells, Table

_EXPORTS = (Toloka, MTurk, Appen, LabelStudio)


def choose_layout(source: Source, options: Options) -> Layout:
    """Return the one reading that fits the table, or raise BadFile naming the flag it needs."""

    def export_of(names: Cells) -> type[Layout] | None:
        columns = Columns(source.name, names)
        return next((export for export in _EXPORTS if export.fits(columns)), None)

    table = Table(source, lambda names: 3 if export_of(names) else likeness(names, options))
    if options.wide:
        return Wide(table, options)
    if export := export_of(table.names):
        return export(table, options)
    is_long = any(can_name(role, name) for name in table.names for role in ("worker", "label"))
    return (Long if is_long or options.worker or options.label else Wide)(table, options)
