from uuid import uuid4

import pytest

from streamer.runtime import ownership, pipeline
from streamer.runtime.settings import Settings
from tests.runtime.deployment import Deployment


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    """Have a consumer in this process notice a fault, and try again, sooner."""
    monkeypatch.setattr(ownership, "_RETRY_S", 0.1)
    monkeypatch.setattr(pipeline, "_CHECK_S", 0.3)


@pytest.fixture
def small(tmp_path):
    """SQLite for both the log and the store."""
    with Deployment(Settings(db=tmp_path / "streamer.db")) as deployment:
        yield deployment


@pytest.fixture
def full(kafka, redis_url):
    """Kafka and Redis."""
    settings = Settings(
        kafka=kafka.bootstrap, redis=redis_url, prefix=uuid4().hex, partitions=4, kafka_session=4
    )
    with Deployment(settings) as deployment:
        yield deployment


@pytest.fixture(params=["small", "full"])
def either(request):
    return request.getfixturevalue(request.param)
