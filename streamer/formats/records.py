"""Recognise a file of labels that is not a plain table: JSON by its first records."""

from streamer.formats.json_in import JsonFile, is_json, json_file
from streamer.formats.json_labels import Records
from streamer.formats.json_nested import unnested
from streamer.formats.label_studio.json_export import choose
from streamer.formats.platforms.argilla import Argilla, flat_records
from streamer.formats.platforms.brat import Brat
from streamer.formats.platforms.doccano import Doccano
from streamer.formats.platforms.images import Images, coco_images, cvat_images, is_coco
from streamer.formats.platforms.prodigy import Prodigy
from streamer.formats.platforms.sagemaker import SageMaker
from streamer.formats.reading import Options, Reader
from streamer.formats.source import Source, is_xml


def choose_reader(source: Source, options: Options) -> Reader:
    """Return the reader of standoff annotations, XML, JSON, or Argilla's records as a table."""
    if source.document:
        return Brat(source, options)
    if is_xml(source):
        return Images(cvat_images(source), options, "CVAT's XML")
    if is_json(source):
        return choose_records(json_file(source), options)
    return Argilla(flat_records(source), options)


def plain_records(source: Source, options: Options, tag: str) -> Reader:
    """Return the reader of a JSON file of known answers, rulings or items."""
    return Records(unnested(json_file(source), tag), options, tag)


def choose_records(source: JsonFile, options: Options) -> Reader:
    """Return the reader that fits."""
    sample = source.sample()
    if any(map(is_coco, sample)):
        return Images(coco_images(source, options.worker), options, "COCO's JSON")
    # Only Prodigy's records have a key that --worker could name.
    for platform in (Prodigy,) if options.worker else (Prodigy, SageMaker, Argilla, Doccano):
        if any(platform.fits(record, source) for record in sample):
            return platform(source, options)
    return choose(source, options, sample) or Records(unnested(source, "label", options), options)
