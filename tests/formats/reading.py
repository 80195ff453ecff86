"""Read a file's contents as a test needs them."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from streamer import BadEvent, Gold, Label
from streamer.formats.files import open_labels
from streamer.formats.reading import Options

SAMPLES = Path(__file__).parent / "samples"


class Read(NamedTuple):
    events: list
    bad: list  # place, reason
    how: str
    warnings: str
    price: float | None

    @property
    def labels(self):
        return [event for event in self.events if isinstance(event, Label)]

    @property
    def votes(self):
        return [(label.item, label.worker, label.label) for label in self.labels]

    @property
    def gold(self):
        return [(e.item, e.view, e.label) for e in self.events if isinstance(e, Gold)]


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


def read(content, opener=open_labels, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "labels")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with opener(path, Options(**options)) as file:
            rows = list(file.rows())
            assert [(at, str(row)) for at, row in file.rows()] == [(at, str(r)) for at, r in rows]
            return Read(
                [row for _, row in rows if not isinstance(row, BadEvent)],
                [(place, str(row)) for place, row in rows if isinstance(row, BadEvent)],
                "\n".join(file.describe()),
                "\n".join(file.warnings()),
                file.price,
            )
