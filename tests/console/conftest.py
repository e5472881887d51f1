import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.programs import launch
from tests.support.server import Server

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="package")
def guarded(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("guarded"), admin_key="admin-key-for-the-tests") as started:
        yield started
    assert "Traceback" not in started.log, started.log[-8000:]
    assert "admin-key-for-the-tests" not in started.log


@pytest.fixture
def visit(browser):
    """Opens a page in a browser of its own. The test fails on a console error, or a request to another host.

    Chromium logs every status above 399 as an error, so `refusals` lists those that the test provokes.
    """
    contexts, faults = [], []

    def opened(server, path, refusals=(), **options):
        contexts.append(context := browser.new_context(base_url=server.url, **options))
        page = context.new_page()

        def logged(message):
            status = re.search(r"Failed to load resource: .* status of (\d+)", message.text)
            if message.type in ("error", "warning") and not (status and int(status[1]) in refusals):
                faults.append(message.text)

        page.on("console", logged)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        page.goto(path)
        return page

    yield opened
    seen = list(faults)
    for context in contexts:
        context.close()
    assert seen == []
