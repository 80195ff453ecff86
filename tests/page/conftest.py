import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.conftest import api, guarded_url, http, url

__all__ = ["api", "guarded_url", "http", "url"]

PATIENCE_MS = 60_000  # for a busy machine

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A tab in which no script may throw."""
    with browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, errors = context.new_page(), []
        context.on("weberror", lambda fault: errors.append(fault.error))
        yield page
    assert errors == []
