"""Recognise a table of labels by its header."""

from streamer.formats.columns import Columns, can_name, likeness
from streamer.formats.label_studio.csv_export import LabelStudio
from streamer.formats.layouts.alike import numbered_as
from streamer.formats.layouts.appen import Appen
from streamer.formats.layouts.base import Layout
from streamer.formats.layouts.doccano import Doccano
from streamer.formats.layouts.long import Long
from streamer.formats.layouts.mturk import MTurk
from streamer.formats.layouts.qualtrics import Qualtrics
from streamer.formats.layouts.toloka import Toloka
from streamer.formats.layouts.wide import Wide
from streamer.formats.layouts.zooniverse import Zooniverse
from streamer.formats.reading import BadFile, Options
from streamer.formats.source import Source
from streamer.formats.table import Cells, Table

_EXPORTS = (Toloka, MTurk, Appen, LabelStudio, Zooniverse, Qualtrics)


def choose_layout(source: Source, options: Options) -> Layout:
    """Return the one reading that fits the table, or raise BadFile naming the flag it needs."""

    def export_of(names: Cells) -> type[Layout] | None:
        columns = Columns(source.name, names)
        return next((export for export in _EXPORTS if export.fits(columns)), None)

    def like_header(names: Cells) -> int:
        return 3 if export_of(names) else likeness(names, options)

    is_wide = options.wide or options.rows is not None
    if options.no_header and not (is_wide or options.label):
        raise BadFile(
            "--no-header needs --wide if each worker has a column, "
            "or else the columns' numbers, as in --item 1 --worker 2 --label 3"
        )
    table = Table(source, None if options.no_header else like_header)
    export = export_of(table.names)
    if export is Qualtrics or (export and not is_wide):
        return export(table, options)
    if is_wide or not (options.worker or options.label or _is_long(table.names)):
        return Wide(table, options)
    columns = Columns(source.name, table.names)
    is_doccano = not options.worker and Doccano.fits(columns, is_one_of_many=source.is_one_of_many)
    return (Doccano if is_doccano else Long)(table, options)


def _is_long(names: Cells) -> bool:
    has = {
        role: any(can_name(role, name) for name in names) for role in ("item", "worker", "label")
    }
    if not has["worker"]:
        return has["label"] and sum(numbered_as("worker", name) for name in names) < 2
    return has["item"] or has["label"] or len(names) < 3
