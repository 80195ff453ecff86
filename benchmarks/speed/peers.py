"""What streamer is compared with. Each runs as a process of its own, and imports only its needs."""

import json
import sys
import time


def crowd_kit(path: str) -> None:
    """Read a file and fit Dawid-Skene once, with crowd-kit's defaults."""
    import pandas as pd
    from crowdkit.aggregation import DawidSkene

    DawidSkene().fit(pd.read_csv(path).rename(columns={"item": "task"}))


def bare_loop(hosts: str, topic: str, records: str) -> None:
    """Poll and call json.loads; print records a second, from the first poll that returns any."""
    from kafka import KafkaConsumer

    consumer = KafkaConsumer(topic, bootstrap_servers=hosts, auto_offset_reset="earliest")
    read = 0
    while not read:
        read = sum(map(len, consumer.poll(1_000).values()))
    before, started, cpu_started = read, time.perf_counter(), time.process_time()
    while read < int(records):
        for batch in consumer.poll(1_000, max_records=10_000).values():
            for record in batch:
                json.loads(record.value)
            read += len(batch)
    wall_s, cpu_s = time.perf_counter() - started, time.process_time() - cpu_started
    print(json.dumps({"rate": (read - before) / wall_s, "cpu_us": cpu_s / (read - before) * 1e6}))
    consumer.close()


if __name__ == "__main__":
    {"crowd_kit": crowd_kit, "bare_loop": bare_loop}[sys.argv[1]](*sys.argv[2:])
