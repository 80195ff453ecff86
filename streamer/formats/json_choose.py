"""Recognise a JSON file of labels by its first records."""

from streamer.formats.json_in import JsonFile
from streamer.formats.json_labels import Records
from streamer.formats.label_studio.export import choose
from streamer.formats.reading import Options, Reader


def choose_records(source: JsonFile, options: Options) -> Reader:
    """Return the reader that fits."""
    sample = source.sample()
    return choose(source, options, sample) or Records(source, options)
