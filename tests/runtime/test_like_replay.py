"""A file sent through Kafka and Redis, with a crash midway, gives what `replay` gives."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from streamer.formats.csv_out import consensus_csv, workers_csv
from streamer.formats.wire import encode_event
from streamer.store.base import all_consensus
from tests.runtime import results
from tests.runtime.crowds import crowd
from tests.runtime.process import ENVIRONMENT, flags_of


@pytest.fixture
def labels_file(request, tmp_path):
    if given := request.config.getoption("labels_file"):
        return Path(given).resolve()
    path = tmp_path / "labels.jsonl"
    path.write_bytes(b"".join(encode_event(event) + b"\n" for event in crowd("default")[:-1]))
    return path


def streamer(*words):
    subprocess.run([sys.executable, "-m", "streamer", *words], env=ENVIRONMENT, check=True)


def lines(chunks):
    return set("".join(chunks).splitlines())


def test_the_service_killed_midway_ends_as_replay_does(full, labels_file, tmp_path):
    streamer("replay", labels_file, "--out", tmp_path)
    streamer("send", labels_file, "--refresh", *flags_of(full.settings))
    total = sum(full.ends().values())
    service = full.process("--max-batch", total // 200 + 1)
    service.launch()  # the consumer does not wait for the API
    full.wait_for(total // 3)
    service.kill()
    killed_at = full.applied()
    assert killed_at < total
    service.start()
    full.catch_up()

    [project] = full.store.projects()
    stored = results.stored(full.store, project)
    published = results.published(full.read_topic)[project]
    ids = [json.loads(line)["id"] for line in (tmp_path / "alerts.jsonl").read_text().splitlines()]
    assert [alert_id for alert_id, _ in stored["history"]] == published["alerts"] == ids
    for name, chunks in (
        ("consensus.csv", consensus_csv(all_consensus(full.store, project))),
        ("workers.csv", workers_csv(stored["workers"].values())),
    ):
        assert lines(chunks) ^ lines((tmp_path / name).read_text()) == set()
    assert published["consensus"] == {
        k: (r.label, r.status) for k, r in stored["consensus"].items()
    }
    print(
        f"{total:,} events, killed after {killed_at:,}: the same {len(stored['consensus']):,} "
        f"consensus rows, {len(stored['workers']):,} workers and {len(ids):,} alert ids"
    )
