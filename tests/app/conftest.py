import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

import core

# The real command, with every attempt to reach another host written down and stopped.
WATCHED_SERVER = """
import sys

def watch(event, arguments):
    address = arguments[1] if event in ("socket.connect", "socket.sendto") else arguments
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo") and isinstance(address, tuple):
        if address[0] not in ("127.0.0.1", "localhost", "::1"):
            print(address, file=open("outside.log", "a"), flush=True)
            raise OSError("no outside connections")

sys.addaudithook(watch)
from app.cli import main
main()
"""

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def server(tmp_path_factory, examples, studio):
    core.ground(examples["cat"], studio.caption(examples["cat"]))  # fill the caches: from here on, all is offline
    folder = tmp_path_factory.mktemp("server")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-c", WATCHED_SERVER, "serve", "--port", str(port)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield SimpleNamespace(url=process.stdout.readline().split()[-1], folder=folder)
        finally:
            process.kill()


@pytest.fixture(scope="session")
def browser(program):
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--use-fake-device-for-media-stream"])


@pytest.fixture
def visit(browser, server):
    """Open the studio as a new visitor. A script error or a request to another host fails the test."""
    contexts, faults = [], []

    def open_page(url=server.url, **options):
        contexts.append(browser.new_context(permissions=["camera", "clipboard-read", "clipboard-write"], **options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on(
            "request", lambda request: request.url.startswith((url, "data:", "blob:")) or faults.append(request.url)
        )
        page.goto(url)
        expect(page.locator(".invitation")).to_be_visible()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
    assert not (server.folder / "outside.log").exists()
