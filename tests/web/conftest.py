import httpx
import pytest

from tests.web.support import GUARDED, Api, service_in


@pytest.fixture(scope="session")
def http():
    with httpx.Client(timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with service_in(tmp_path_factory.mktemp("open")) as url:
        yield url


@pytest.fixture(scope="module")
def guarded_url(tmp_path_factory):
    with service_in(tmp_path_factory.mktemp("guarded"), GUARDED) as url:
        yield url


@pytest.fixture
def api(url, http, request):
    """A project of the test's own."""
    return Api(url, request.node.name, http)
