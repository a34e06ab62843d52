"""A page in headless Chromium. Import both fixtures into a test module or a conftest.py to use `page`."""

import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


# Not for the whole session: while Playwright runs, its event loop keeps asyncio.run from starting.
@pytest.fixture
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("there is no Chromium: put it on PATH or name it in CHROMIUM")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=_FLAGS) as it:
        yield it


@pytest.fixture
def page(browser):
    """Fails the test if the page asked for anything beyond this machine. No such request can leave."""
    page, requested = browser.new_page(viewport={"width": 1600, "height": 900}), []
    page.on("request", lambda request: requested.append(urlsplit(request.url)))
    yield page
    assert not [url.geturl() for url in requested if url.hostname not in (None, "127.0.0.1")]
