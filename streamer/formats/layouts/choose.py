"""Recognise a table of labels by its header."""

from streamer.core.api.shapes import OBJECT_SCALES
from streamer.formats.columns import REQUIRED, Columns, can_name, likeness
from streamer.formats.label_studio.csv_export import LabelStudio
from streamer.formats.layouts.alike import numbered_as
from streamer.formats.layouts.appen import Appen
from streamer.formats.layouts.base import Layout
from streamer.formats.layouts.doccano import DoccanoTable
from streamer.formats.layouts.long import Long
from streamer.formats.layouts.mturk import MTurk
from streamer.formats.layouts.object_columns import TagColumns
from streamer.formats.layouts.qualtrics import Qualtrics
from streamer.formats.layouts.toloka import Toloka
from streamer.formats.layouts.wide import Wide
from streamer.formats.layouts.zooniverse import Zooniverse
from streamer.formats.objects import BOX_KEYS, SPAN_KEYS
from streamer.formats.reading import BadFile, Options
from streamer.formats.source import Source
from streamer.formats.table import Cells, InputTable, TextTable

_EXPORTS = (Toloka, MTurk, Appen, LabelStudio, Zooniverse, Qualtrics)


def header_table(source: Source, options: Options) -> InputTable:
    """Return a file's table, whose header is the first row that names the roles."""

    def like_header(names: Cells) -> int:
        return 3 if _export_of(names) else likeness(names, options)

    if options.no_header and not (options.wide or options.rows or options.label):
        raise BadFile(
            "--no-header needs --wide if each worker has a column, "
            "or else the columns' numbers, as in --item 1 --worker 2 --label 3"
        )
    return TextTable(source, None if options.no_header else like_header)


def choose_layout(table: InputTable, options: Options) -> Layout:
    """Return the one reading that fits the table, or raise BadFile naming the flag it needs."""
    source, export = table.source, _export_of(table.names)
    is_wide = options.wide or options.rows is not None
    if export is Qualtrics or (export and not is_wide):
        return export(table, options)
    if is_wide or not (options.worker or options.label or _is_long(table, options)):
        return Wide(table, options)
    columns = Columns(source.name, table.names)
    is_doccano = not options.worker and DoccanoTable.fits(
        columns, is_one_of_many=source.is_one_of_many
    )
    return (DoccanoTable if is_doccano else Long)(table, options)


def _export_of(names: Cells) -> type[Layout] | None:
    columns = Columns("", names)
    return next((export for export in _EXPORTS if export.fits(columns)), None)


def _is_long(table: InputTable, options: Options) -> bool:
    names = table.names
    has = {role: any(can_name(role, name) for name in names) for role in REQUIRED}
    if has["worker"]:
        return has["item"] or has["label"] or bool(options.item) or len(names) < 3
    if table.source.is_one_of_many and options.policy and options.policy.scale in OBJECT_SCALES:
        columns = Columns("", names)  # each file is a worker's, with a column for each part
        if any(columns.has(*keys) for keys in (*BOX_KEYS, *SPAN_KEYS)):
            return True
        if TagColumns(table, columns, columns.free()):
            return True
    return has["label"] and sum(numbered_as("worker", name) for name in names) < 2
