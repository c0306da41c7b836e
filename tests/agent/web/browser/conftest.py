"""Debian's chromium, driven by Playwright. Any error in a page's console fails its test."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console import watch_for_errors
from tests.simulators.broker import system_program

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
# Even with no window, Chromium loads the pages of its own address bar for each new context.
UNUSED_FEATURES = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess"
WAIT_MILLISECONDS = 20_000


@pytest.fixture(scope="session")
def launch():
    """Starts a browser with these further arguments. Any that is left open closes at the end."""
    program = system_program("chromium")
    expect.set_options(timeout=WAIT_MILLISECONDS)
    with sync_playwright() as playwright:
        yield lambda *more: playwright.chromium.launch(
            executable_path=program, args=[*OFFLINE, f"--disable-features={UNUSED_FEATURES}", *more]
        )


@pytest.fixture(scope="session")
def browser(launch):
    return launch()


@pytest.fixture
def open_page(browser):
    """Opens a URL in a window with cookies of its own. Options are Playwright's for a context."""
    contexts, errors = [], []

    def opened(url, **options):
        contexts.append(browser.new_context(reduced_motion="reduce", **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(WAIT_MILLISECONDS)
        watch_for_errors(page, errors)
        page.goto(url)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def visit(open_page):
    """Signs in to a console under a role, and goes to a place such as "people"."""

    def visited(console, place, role="admin", **options):
        page = open_page("about:blank", **options)
        secret = console.sign_in_link(role).rpartition("/")[2]
        assert page.request.post(f"{console.url}/api/v1/session/link", data={"secret": secret}).ok
        page.goto(f"{console.url}/#/{place}")
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        return page

    return visited
