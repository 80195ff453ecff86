from contextlib import closing

import pytest

from streamer.runtime import relay_courier
from streamer.store.sqlite.store import SqliteStore
from tests.sinks.support import Receiver, Shard


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(relay_courier, "FIRST_PAUSE_S", 0.02)
    monkeypatch.setattr(relay_courier, "MAX_PAUSE_S", 0.2)
    monkeypatch.setattr(relay_courier, "IDLE_S", 0.05)


@pytest.fixture
def shard(tmp_path):
    with closing(SqliteStore(tmp_path / "store.db")) as store:
        yield Shard(store)


def _receiver():
    server = Receiver()
    server.start()
    yield server
    server.stop()


receiver = pytest.fixture(_receiver, name="receiver")
other_receiver = pytest.fixture(_receiver, name="other_receiver")
