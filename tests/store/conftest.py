from contextlib import ExitStack, closing
from uuid import uuid4

import pytest

from streamer.runtime.settings import Settings
from streamer.runtime.wiring import open_store


@pytest.fixture(params=["sqlite", "redis", "cluster"])
def settings(request, tmp_path):
    if request.param == "sqlite":
        return Settings(db=tmp_path / "streamer.db")
    server = request.getfixturevalue(
        "redis_server" if request.param == "redis" else "redis_cluster"
    )
    return Settings(redis=server.url, prefix=uuid4().hex)


@pytest.fixture
def connect(settings):
    """Open the same store again, as another replica would."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(open_store(settings, create=True)))


@pytest.fixture
def store(connect):
    return connect()
