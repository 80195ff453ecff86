"""Recognise a JSON file of labels by its first records."""

from streamer.formats.json_in import JsonFile
from streamer.formats.json_labels import Records
from streamer.formats.label_studio.json_export import choose
from streamer.formats.platforms.argilla import Argilla
from streamer.formats.platforms.doccano import Doccano
from streamer.formats.platforms.prodigy import Prodigy
from streamer.formats.platforms.sagemaker import SageMaker
from streamer.formats.reading import Options, Reader


def choose_records(source: JsonFile, options: Options) -> Reader:
    """Return the reader that fits."""
    sample = source.sample()
    # Only Prodigy's records have a key that --worker could name.
    for platform in (Prodigy,) if options.worker else (Prodigy, SageMaker, Argilla, Doccano):
        if any(platform.fits(record, source) for record in sample):
            return platform(source, options)
    return choose(source, options, sample) or Records(source, options)
