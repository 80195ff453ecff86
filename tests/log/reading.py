"""Drive a reader by hand."""

from streamer.core.api.events import Label
from tests.servers import wait_until


def labels(count, project="pets", start=0):
    return [Label(f"i{n}", "w", "cat", project=project) for n in range(start, start + count)]


def join(reader):
    wait_until(lambda: reader.poll(1, 1.0) or reader.assigned(), "an assignment")
    return reader


def read(reader, count, partition=0, limit=1_000):
    records = []

    def poll():
        polled = reader.poll(min(limit, count - len(records)), 0.2).get(partition, [])
        assert len(polled) <= limit
        records.extend(polled)
        return len(records) == count

    wait_until(poll, f"{count} records")
    return records
