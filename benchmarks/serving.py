"""Servers and browsers for the benchmarks that use a page."""

import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from playwright.sync_api import Browser, sync_playwright

from benchmarks.processes import COMMAND


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])


class Serving(NamedTuple):
    pid: int
    site: str
    owner_link: str


@contextmanager
def studio_server() -> Iterator[Serving]:
    port = free_port()
    with subprocess.Popen([COMMAND, "serve", "--port", str(port)], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield Serving(server.pid, f"http://127.0.0.1:{port}", server.stdout.readline().split()[-1].decode())
        finally:
            server.kill()
