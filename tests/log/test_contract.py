"""One set of laws, on SQLite and on Kafka."""

import time
from concurrent.futures import ThreadPoolExecutor

from streamer.core.api.events import Gold, Label, Refresh
from streamer.formats.wire import decode_event
from streamer.runtime.wiring import open_log
from tests.log.reading import join, labels, read
from tests.servers import wait_until


def events_of(records):
    return [decode_event(record.value) for record in records]


def test_events_come_back_in_order_through_another_connection(settings, log, own):
    events = [*labels(300), Gold("é\0", "cat", project="pets"), Refresh(project="pets")]
    assert log.append([]) == {}
    assert log.append(events[:100]) == {0: 100}
    assert log.append(iter(events[100:])) == {0: 302}
    reader = join(own(own(open_log(settings)).reader()))
    reader.seek(0, 0)
    records = read(reader, 302, limit=70)
    assert events_of(records) == events
    assert [record.offset for record in records] == list(range(302))
    assert all(0 <= time.time() - record.appended_at < 600 for record in records)
    assert {record.origin for record in records} == {None}


def test_nothing_is_read_before_a_seek_or_after_a_pause(log, own):
    log.append(labels(10))
    reader = join(own(log.reader()))
    assert (reader.poll(9, 0.3), reader.started()) == ({}, set())
    reader.seek(0, 4)
    assert (read(reader, 2)[0].offset, reader.started()) == (4, {0})
    reader.pause(0)
    assert (reader.poll(9, 0.3), reader.started()) == ({}, set())
    reader.seek(0, 1)
    assert events_of(read(reader, 9)) == labels(9, start=1)


def test_bounds_and_lag_follow_the_log(log, own):
    reader = join(own(log.reader()))
    assert reader.bounds([0]) == {0: (0, 0)}
    log.append(labels(10))
    assert reader.bounds([0]) == {0: (0, 10)}
    reader.seek(0, 0)
    read(reader, 3)
    assert reader.lag(0) == 7
    log.append(labels(5))
    reader.pause(0)
    reader.bounds([0])
    assert reader.lag(0) == 12


def test_threads_that_append_at_once_each_keep_their_order(log, own):
    def send(worker):
        for n in range(20):
            log.append([Label(n, worker, "cat")])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send, "abcd"))
    reader = join(own(log.reader()))
    reader.seek(0, 0)
    events = events_of(read(reader, 80))
    for worker in "abcd":
        assert [int(event.item) for event in events if event.worker == worker] == list(range(20))


def test_a_partition_has_one_reader_and_moves_when_that_one_leaves(log, own):
    readers = [join(own(log.reader())), own(log.reader())]

    def settled():
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda reader: reader.poll(1, 1.0), readers))
        shares = [reader.assigned() for reader in readers]
        return None not in shares and shares

    shares = wait_until(settled, "both to join")
    assert sorted(shares, key=len) == [set(), {0}]
    owner = readers.pop(shares.index({0}))
    identity = owner.identity()
    owner.close()
    assert join(readers[0]).assigned() == {0}
    assert readers[0].identity() == identity
    assert readers[0].homes(["pets"])["pets"] == 0


def test_a_full_partition_is_not_read_until_it_has_room(log, own):
    log.append(labels(5))
    reader = join(own(log.reader()))
    reader.seek(0, 0)
    first = read(reader, 2)
    assert (reader.poll(9, 0.3, full=[0]), reader.started()) == ({}, {0})
    assert [record.offset for record in first + read(reader, 3)] == [0, 1, 2, 3, 4]


def test_a_scan_reads_from_the_start_and_leaves_the_position_alone(log, own):
    log.append(labels(5))
    reader = join(own(log.reader()))
    reader.seek(0, 4)
    assert [record.offset for some in reader.scan(0, 3) for record in some] == [0, 1, 2]
    assert [record.offset for record in read(reader, 1)] == [4]
