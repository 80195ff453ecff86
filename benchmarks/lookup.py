"""The latency of the ban lookup while labels arrive, beside a lookup that does no work.

    python -m benchmarks.lookup [--kafka] [--rate 1000 5000] [--seconds 20] [--workers 10000]

It starts `streamer run` (with --kafka, also a broker and Redis), posts a simulated crowd's labels
at each rate from a second process, and calls /v1/check 100 times a second. The calls keep to a
schedule and are timed from when they were due, so a pause counts against every call that it
delays. /health/live, called in the same run, shows what HTTP and the interpreter lock cost alone;
the rest is the wait for the store.
"""

import argparse
import http.client
import multiprocessing
import random
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from pathlib import Path

import httpx
import numpy as np

from streamer.formats.wire import encode_event
from streamer.simulate.crowd import simulate
from tests.servers import KafkaBroker, RedisServer, wait_until
from tests.web.support import streamer_run

CALLS_PER_S = 100
CONNECTIONS = 4
BATCHES_PER_S = 10
OVERLAP = 5


def post(client: httpx.Client, lines: list[bytes], wait: bool = False) -> bool:
    headers = {"Content-Type": "application/x-ndjson"}
    answer = client.post(
        "/v1/events", content=b"\n".join(lines), headers=headers, params={"wait": wait}
    )
    return bool(answer.raise_for_status().json()["applied"])


def ingest(url: str, lines: list[bytes], rate: int) -> None:
    size, start = max(1, rate // BATCHES_PER_S), time.perf_counter()
    with httpx.Client(base_url=url, timeout=60) as client:
        for first in range(0, len(lines), size):
            time.sleep(max(0, start + first / rate - time.perf_counter()))
            post(client, lines[first : first + size])


def call_on_schedule(url: str, calls: Sequence[tuple[float, str]]) -> list[float]:
    """Make each call when it is due, on one connection. Return the latencies in milliseconds."""
    taken = []
    with closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:
        for due, path in calls:
            time.sleep(max(0, due - time.perf_counter()))
            connection.request("GET", path)
            answer = connection.getresponse()
            answer.read()
            if answer.status != 200:
                raise RuntimeError(f"{path} answered {answer.status}")
            taken.append(1000 * (time.perf_counter() - due))
    return taken


def look_up(url: str, workers: list[str], seconds: int) -> tuple[list[float], list[float]]:
    """Return the latencies of the lookup and of the empty call, which has its own connection."""
    chance, start = random.Random(0), time.perf_counter() + 0.1
    checks = [
        (start + call / CALLS_PER_S, f"/v1/check?worker={chance.choice(workers)}")
        for call in range(CALLS_PER_S * seconds)
    ]
    schedules = [checks[first::CONNECTIONS] for first in range(CONNECTIONS)]
    schedules.append([(due + 0.5 / CALLS_PER_S, "/health/live") for due, _ in schedules[0]])
    with ThreadPoolExecutor(len(schedules)) as pool:
        *own, empty = pool.map(partial(call_on_schedule, url), schedules)
    return list(chain(*own)), empty


def labels_in(client: httpx.Client) -> int:
    return int(client.get("/v1/project").raise_for_status().json()["labels"])


def page_ms(client: httpx.Client, path: str) -> float:
    return 1000 * float(
        np.median([client.get(path).raise_for_status().elapsed.total_seconds() for _ in range(9)])
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kafka", action="store_true", help="use Kafka and Redis, not SQLite")
    parser.add_argument("--rate", type=int, nargs="+", default=[0, 1000, 5000])
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--workers", type=int, default=10_000)
    options = parser.parse_args()
    preload = 10 * options.workers
    labels = preload + sum(options.rate) * options.seconds
    crowd = simulate(
        1, items=labels // OVERLAP + 1, workers=options.workers, overlap=OVERLAP, project="default"
    )
    lines, workers = [encode_event(event) for event in crowd.events], list(crowd.kinds)
    del crowd  # or this process's garbage collector would be timed too
    with ExitStack() as stack:
        flags = ["--refresh-after", "0"]
        if options.kafka:
            flags += ["--kafka", stack.enter_context(KafkaBroker()).bootstrap]
            flags += ["--redis", stack.enter_context(RedisServer()).url]
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(streamer_run(folder, *flags))
        client = stack.enter_context(httpx.Client(base_url=url, timeout=60))
        for first in range(0, preload, 5_000):
            post(client, lines[first : min(first + 5_000, preload)], wait=True)
        sent = preload
        print("labels/s offered  applied   check p50    p99    max ms   empty p50    p99 ms")
        for rate in options.rate:
            batch = lines[sent : sent + rate * options.seconds]
            sender = multiprocessing.Process(target=ingest, args=(url, batch, rate))
            wait_until(lambda sent=sent: labels_in(client) == sent, "the backlog to clear", 600)
            start = time.perf_counter()
            sender.start()
            check, empty = look_up(url, workers, options.seconds)
            applied = (labels_in(client) - sent) / (time.perf_counter() - start)
            sent += len(batch)
            sender.join()
            print(
                f"{rate:16,} {applied:8,.0f} {np.median(check):11.1f} "
                f"{np.percentile(check, 99):6.1f} {max(check):6.0f}    "
                f"{np.median(empty):11.1f} {np.percentile(empty, 99):6.1f}"
            )
        for path in ("/project", "/workers?offset=5000", f"/worker?worker={workers[0]}"):
            print(f"page {path}: {page_ms(client, path):.0f} ms")


if __name__ == "__main__":
    main()
