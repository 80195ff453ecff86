"""Mix every fault with every type of event, and compare the end with an undisturbed run.

python -m tests.runtime.soak --faults 200 --seed 1

Two replicas run on a real Kafka and Redis. The seed fixes the events and the order of the faults,
though not the moment at which each strikes.
"""

import argparse
import logging
import os
import random
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import get_args

from redis import RedisError

from streamer.core.api import events as e
from streamer.formats.wire import encode_event
from streamer.runtime.rebuild_request import CannotRebuild, ask
from streamer.runtime.settings import Settings
from streamer.store.base import StoreError
from tests.runtime.crowds import crowd, cut, evenly, mixed, other_kinds
from tests.runtime.deployment import Deployment
from tests.runtime.process import ServiceProcess
from tests.servers import KafkaBroker, LossyProxy, RedisServer, program, wait_until


def other_events(label, chance):
    """Return one event of each type but a label, about this label."""
    item, worker, view, about = label.item, label.worker, label.view, {"project": label.project}
    return [
        e.Gold(item, chance.choice([label.label, None]), view, **about),
        e.Ruling(item, chance.choice([label.label, None]), view, "expert", **about),
        e.Ruling(item, label.label, view, "checker", random=True, **about),
        e.Reject(item, worker, view, "checker", withdraw=chance.random() < 0.2, **about),
        e.Guideline(f"v{chance.randrange(3)}", **about),
        e.UpdatePolicy({"subjective": chance.random() < 0.5}, **about),
        e.Item(f"{item}-next", text="A text.", priority=chance.random(), **about),
        e.Prior(worker, 0.8, 20, "elsewhere", **about),
        e.Retract(item=item, worker=chance.choice([worker, None]), **about),
        e.DeclareView(f"extra-{chance.randrange(3)}", "numeric", **about),
        e.Dropped("The source sent something else.", **about),
        e.Override(worker, chance.choice(get_args(e.Action)), "a", "b", **about),
        e.Refresh(**about),
        e.Erase(worker, **about),
        e.SetPolicy({"cost": {"budget_labels": chance.randrange(1, 9_000)}}, project="nominal"),
        e.DeleteProject(project="brief"),
    ]


def history(faults, chance):
    """Return a run of events for each fault."""
    runs = mixed(items=3 * faults), other_kinds(items=faults // 2), crowd("brief", items=faults)
    parts = cut(evenly(*runs), faults)
    for part in parts:
        labels = [event for event in part if type(event) is e.Label]
        for _ in range(6):
            extra = chance.choice(other_events(chance.choice(labels), chance))
            part.insert(chance.randrange(len(part)), extra)
    parts[-1] += crowd("brief", items=5)
    return parts


class Soak(ExitStack):
    """The servers and the replicas. A fault is a method. A replica restarts as others strike."""

    def __init__(self, chance):
        super().__init__()
        self.chance = chance
        self.kafka = self.enter_context(KafkaBroker())
        self.redis = self.enter_context(RedisServer())
        self.proxy = self.enter_context(LossyProxy(self.redis))
        settings = Settings(
            kafka=self.kafka.bootstrap, redis=self.redis.url, partitions=4, kafka_session=6
        )
        self.full = self.enter_context(Deployment(settings))
        through = replace(settings, redis=f"redis://127.0.0.1:{self.proxy.port}")
        flags = "--refresh-after", 0, "--max-batch", 100, "--unload-after", 5
        self.replicas = [self.push(ServiceProcess(through, *flags)) for _ in range(2)]
        self._one_of_two_running()

    def supervise(self):
        """Start each replica that has ended, as one does that starts during an outage."""
        for replica in self.replicas:
            replica.launch()

    def kill_a_replica(self):
        self._one_of_two_running().kill()

    def stop_a_replica(self):
        assert self._one_of_two_running().stop() == 0

    def freeze_a_replica(self):
        self._freeze(self.chance.choice(self.replicas), 9)

    def freeze_redis(self):
        self._freeze(self.redis, 1)

    def freeze_the_broker(self):
        self._freeze(self.kafka, 4)
        self.full.wait_for_broker()

    def kill_the_broker(self):
        self.kafka.kill()
        self.kafka.start()
        self.full.wait_for_broker()

    def kill_redis(self):
        self.redis.kill()
        self.redis.start()

    def lose_the_end_of_redis_s_file(self):
        self.redis.kill()
        journal = max(self.redis.folder.glob("appendonlydir/*.incr.aof"), key=os.path.getmtime)
        os.truncate(journal, max(0, journal.stat().st_size - self.chance.randrange(200_000)))
        # As the manual asks. Redis's own repair leaves half a commit, which a later start applies.
        repair = [program("redis-check-aof"), "--fix", journal]
        subprocess.run(repair, input=b"y\n", capture_output=True, check=True)
        self.redis.start()

    def flush_redis(self):
        with self.redis.client() as client:
            client.flushall()

    def fill_redis(self):
        with self.redis.client() as client:
            client.config_set("maxmemory", 1)
            time.sleep(1)
            client.config_set("maxmemory", 0)

    def lose_a_commit_s_reply(self):
        self.proxy.lose_reply_to(b"next_offset")

    def rebuild_a_project(self):
        with suppress(CannotRebuild, StoreError, RedisError):  # a flush has just removed it
            ask(self.full.store, self.chance.choice(["nominal", "views", "tags", "pair"]), 60)

    def _one_of_two_running(self):
        def both_run():
            self.supervise()
            return all(replica.answers("live") for replica in self.replicas)

        wait_until(both_run, "both replicas", 300)
        return self.chance.choice(self.replicas)

    def _freeze(self, server, most_s):
        server.freeze()
        time.sleep(self.chance.uniform(0, most_s))
        server.thaw()


WEIGHTS = {
    Soak.kill_a_replica: 2,
    Soak.stop_a_replica: 1,
    Soak.freeze_a_replica: 3,
    Soak.freeze_redis: 3,
    Soak.freeze_the_broker: 2,
    Soak.kill_the_broker: 1,
    Soak.kill_redis: 4,
    Soak.lose_the_end_of_redis_s_file: 4,
    Soak.flush_redis: 1,
    Soak.fill_redis: 3,
    Soak.lose_a_commit_s_reply: 4,
    Soak.rebuild_a_project: 2,
}


def main():
    parser = argparse.ArgumentParser("python -m tests.runtime.soak", description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    chance, started = random.Random(given.seed), time.monotonic()
    parts = history(given.faults, chance)
    faults = chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=given.faults)
    strays = [event for event in crowd("astray", items=given.faults) if type(event) is e.Label]
    with Soak(chance) as soak:
        full, producer = soak.full, soak.full.producer(linger_ms=5)
        for n, (part, fault) in enumerate(zip(parts, faults, strict=True)):
            before = sum(full.ends().values())
            for event in cut(strays, given.faults)[n]:
                producer.send(full.topic, encode_event(event), partition=chance.randrange(4))
            producer.send(full.topic, b"not an event", partition=chance.randrange(4)).get(120)
            producer.flush()
            full.send(part)
            full.wait_for(before // 2 if n % 5 else before)  # so that work is under way
            time.sleep(chance.uniform(0, 0.3))
            print(f"{n + 1}: {fault.__name__} at {time.monotonic() - started:.0f} s", flush=True)
            fault(soak)
            soak.supervise()
        full.catch_up()
        full.expect(full.at_home("astray"))
        assert Counter(full.sent["astray"]) == Counter(strays)
        full.check()
        assert not full.store.held()
        for log in (replica.log_text() for replica in soak.replicas):
            assert "Traceback" not in log, log[max(0, log.find("Traceback") - 500) :][:5_000]
    kinds = Counter(type(event).__name__ for sent in full.sent.values() for event in sent)
    print(f"The same as an undisturbed run, after {Counter(f.__name__ for f in faults)}")
    print(f"{kinds.total():,} events: {kinds}; {time.monotonic() - started:,.0f} s")


if __name__ == "__main__":
    main()
