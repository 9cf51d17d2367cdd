import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.visitor import PATIENCE, Visitor

NAMES = ("chromium", "chromium-browser", "google-chrome")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


# Not for the whole session: Playwright holds an event loop, and other tests start their own.
@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("DPRIME_TEST_CHROMIUM") or next(
        filter(None, map(shutil.which, NAMES)), None
    )
    if program is None:
        pytest.skip("needs chromium on PATH, or its path in DPRIME_TEST_CHROMIUM")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser):
    """Opens the console of a server. Any error in the browser's console fails the test."""
    visitors = []

    def open_console(server, **options):
        visitors.append(Visitor(browser, server.url, **options))
        return visitors[-1]

    yield open_console
    for visitor in visitors:
        visitor.leave()
    for visitor in visitors:
        visitor.check_conduct()
