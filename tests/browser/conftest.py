import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import program

expect.set_options(timeout=15_000)


@pytest.fixture(scope="package")
def chromium():
    path = program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def browser_options():
    return {}


@pytest.fixture
def page(chromium, server, browser_options):
    """The admin's browser, on the board. Any script or CSP error fails the test."""
    context = chromium.new_context(
        base_url=server.url, viewport={"width": 1440, "height": 900}, **browser_options
    )
    page = context.new_page()
    page.errors = []
    page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.goto(server.link)
    expect(page.locator("#connection")).to_have_text("Live")
    yield page
    context.close()
    assert [error for error in page.errors if "ERR_CONNECTION_" not in error] == []
