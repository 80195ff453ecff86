"""A log and a store, with the means to feed them, run consumers on them and check the results."""

import json
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaError

from streamer.cli.run import serving
from streamer.formats.wire import decode_event
from streamer.runtime.pipeline import Pipeline
from streamer.runtime.wiring import open_log, open_store
from streamer.store.base import StoreError
from streamer.web.settings import WebSettings
from tests.runtime import results
from tests.runtime.process import ServiceProcess
from tests.servers import wait_until
from tests.store.dump import redis_client

PATIENCE_S = 180


class Deployment(ExitStack):
    """Closes all that it has opened. Idle refresh is off unless a test turns it on."""

    def __init__(self, settings):
        super().__init__()
        self.settings = settings
        self.topic = f"{settings.prefix}.labels"
        self.store = self._own(open_store(settings, create=True))
        self.log = self._own(open_log(settings))
        self.sent = defaultdict(list)  # by project
        self._appended = {}
        self._partitions = []

    @cached_property
    def admin(self):
        return self._own(KafkaAdminClient(**self.settings.kafka_client()))

    @cached_property
    def redis(self):
        return self._own(redis_client(self.settings.redis))

    def producer(self, **config):
        """Return a producer such as a user would write."""
        return self._own(KafkaProducer(**self.settings.kafka_client(), **config))

    def send(self, events):
        """Append events, and remember them for `check`."""
        self._appended |= self.log.append(events)
        self.expect(events)

    def expect(self, events):
        """Remember for `check` events that reach the log in another way."""
        for event in events:
            self.sent[event.project].append(event)

    def pipeline(self, **tuning):
        """Return a consumer for the test to step by hand. It publishes nothing."""
        return self._own(Pipeline(self.log, self.store, **{"refresh_after_s": 0} | tuning))

    @contextmanager
    def service(self, settings=None, **tuning):
        """Run the whole service on threads of this process."""
        tuning = {"refresh_after_s": 0, "max_batch": 400} | tuning
        with (
            serving(settings or self.settings, WebSettings(port=0), **tuning) as service,
            service.pipeline.running(),
        ):
            yield service

    def process(self, *flags):
        """Return `streamer run`, not yet started."""
        return self._own(ServiceProcess(self.settings, "--refresh-after", 0, *flags))

    def ends(self):
        """Return the offset after the last, by partition."""
        if not self.settings.kafka:
            return self._appended
        return {held.partition: end for held, end in self._ends(self.topic).items()}

    def applied(self):
        """Return how many records the store reflects."""
        self._partitions = self._partitions or list(self.ends())  # asking the broker is slow
        return sum(map(self.store.position, self._partitions))

    def wait_for(self, count):
        """Wait until the store reflects this many records."""
        self._wait(lambda: self.applied() >= count, f"{count} records to be applied")

    def wait_for_broker(self):
        """Wait until the broker answers this process's clients."""
        self._wait(self.ends, "the broker")

    def catch_up(self):
        """Wait until the store reflects the whole log, and the outbox is empty."""
        ends = {}

        def is_level():
            if any(self.store.position(partition) < end for partition, end in ends.items()):
                return False
            reached = dict(ends)
            ends.update(self.ends())  # again, because applying a record may append a forward
            return ends == reached

        self._wait(is_level, "the store to catch up")
        if self.settings.kafka and self.settings.redis:
            outboxes = f"{self.settings.prefix}:*:outbox:kafka"
            self._wait(lambda: not self.redis.keys(outboxes), "the outbox to empty")

    def read_topic(self, name):
        """Return all the records of PREFIX.name, one partition after another."""
        ends, found = self._ends(f"{self.settings.prefix}.{name}"), defaultdict(list)
        self._consumer.assign(list(ends))
        self._consumer.seek_to_beginning()

        def read():
            while polled := self._consumer.poll(50, 100_000):
                for held, records in polled.items():
                    found[held] += records
            return all(self._consumer.position(held) >= end for held, end in ends.items())

        self._wait(read, f"the records of {name}")
        return [record for held in sorted(found) for record in found[held]]

    def at_home(self, project):
        """Return a project's events in the order of its home partition, without repeats."""
        claims = (json.loads(record.value) for record in self.read_topic("homes"))
        home = next(claim["partition"] for claim in claims if claim["project"] == project)
        values = (r.value for r in self.read_topic("labels") if r.partition == home)
        own = (value for value in dict.fromkeys(values) if project.encode() in value)
        return [event for event in map(decode_event, own) if event.project == project]

    def saved(self, project):
        """Return a project's stored form. No consumer may be running."""
        leases = map(self.store.take, self.ends())
        return next(lease.load(project) for lease in leases if project in lease.projects())

    def check(self):
        """Assert that the store and the topics end as an undisturbed run of what was sent."""
        self.catch_up()
        undisturbed = self.check_store()
        if self.settings.kafka:
            topics = results.published(self.read_topic)
            for name, expected in undisturbed.items():
                _assert_same(topics[name], expected.published(), f"{name}, published")

    def check_store(self):
        """Assert that of the store as it is now, and return the undisturbed runs."""
        undisturbed = {name: results.undisturbed(name, sent) for name, sent in self.sent.items()}
        for name, expected in undisturbed.items():
            _assert_same(results.stored(self.store, name), expected.stored(), f"{name}, stored")
        return undisturbed

    @cached_property
    def _consumer(self):
        return self._own(KafkaConsumer(**self.settings.kafka_client(), fetch_max_wait_ms=20))

    def _ends(self, topic):
        [about] = self.admin.describe_topics([topic])
        held = [TopicPartition(topic, number) for number in range(len(about["partitions"]))]
        return self._consumer.end_offsets(held)

    def _own(self, thing):
        return self.enter_context(closing(thing))

    def _wait(self, check, what):
        def through_outages():
            with suppress(StoreError, KafkaError, KeyError):  # the last: a partition has no leader
                return check()

        wait_until(through_outages, what, PATIENCE_S)


def _assert_same(found, expected, where):
    """Name the first difference: pytest takes minutes to compare thousands of rows."""
    if isinstance(expected, dict) and isinstance(found, dict):
        for key in expected.keys() | found.keys():
            _assert_same(found.get(key), expected.get(key), f"{where}, {key}")
    elif found != expected:
        raise AssertionError(f"{where}:\n   found {found}\nexpected {expected}")
