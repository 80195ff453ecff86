from contextlib import ExitStack, closing
from uuid import uuid4

import pytest

from streamer.runtime.settings import Settings
from streamer.runtime.wiring import open_log


@pytest.fixture(params=["sqlite", "kafka"])
def settings(request, tmp_path):
    if request.param == "sqlite":
        return Settings(db=tmp_path / "streamer.db")
    return Settings(
        kafka=request.getfixturevalue("kafka").bootstrap, prefix=uuid4().hex, partitions=1
    )


@pytest.fixture
def own():
    """Close something when the test ends."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def log(settings, own):
    return own(open_log(settings))
