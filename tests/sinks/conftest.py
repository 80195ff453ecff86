from contextlib import closing

import pytest

from streamer.runtime import delivery
from streamer.store.sqlite.store import SqliteStore
from tests.sinks.support import Receiver, Shard


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(delivery, "FIRST_PAUSE_S", 0.02)
    monkeypatch.setattr(delivery, "MAX_PAUSE_S", 0.2)
    monkeypatch.setattr(delivery, "IDLE_S", 0.05)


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
