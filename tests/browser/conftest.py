"""Chromium, for the report and the server's page. `make test-programs` runs these tests."""

import shutil
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens an address. A script's error fails the test, as does a request to another host, which is never sent."""
    faults = []

    def open_page(address, width=1280, **options):
        size, clipboard = {"width": width, "height": 900}, ["clipboard-read", "clipboard-write"]
        page = stack.enter_context(browser.new_context(viewport=size, permissions=clipboard, **options)).new_page()
        page.route(
            lambda url: urlsplit(url)[:2] != urlsplit(address)[:2],
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.goto(address)
        return page

    with ExitStack() as stack:
        yield open_page
    assert faults == []
