import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.support import GUARDED, Api, service_in

expect.set_options(timeout=30_000)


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


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A tab in which no script may throw."""
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []
