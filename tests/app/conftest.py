import csv
from contextlib import closing
from uuid import uuid4

import pytest
from playwright.sync_api import expect, sync_playwright

import core
from annotations.database import Database
from annotations.study import Settings
from annotations.tasks import make_task
from app.studies.creating import Draft, Request
from tests.app.servers import Server

expect.set_options(timeout=60_000)
# A page lives for seconds, on one core. Optimising its scripts and emulating a GPU cost more than they save.
THRIFT = "--js-flags=--no-opt --no-maglev", "--disable-gpu"


@pytest.fixture(scope="session")
def server(tmp_path_factory, examples, studio):
    core.ground(examples["cat"], studio.caption(examples["cat"]))  # fill the caches: from here on, all is offline
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session")
def study_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), "--no-models") as running:
        yield running


@pytest.fixture(scope="session")
def home_database():
    """The one that the servers use."""
    with closing(Database()) as database:
        yield database


@pytest.fixture
def results_files(tmp_path, examples):
    """Three systems' captions of the example photos. Each caption holds its photo's name and its system's."""
    for system in ("good", "poor", "people"):
        with (tmp_path / f"{system}.csv").open("w", newline="") as file:
            rows = [(path.name, f"{name} {system}{name} ${{window.ran=1}}{name}") for name, path in examples.items()]
            csv.writer(file).writerows([("image", "caption"), *rows])
    return [tmp_path / f"{system}.csv" for system in ("good", "poor", "people")]


@pytest.fixture
def new_study(home_database, examples, results_files):
    """Returns the study's name and its link's path."""

    def create(task="overall", sample=2, raters=2):
        task = make_task(task) if isinstance(task, str) else task
        *results, references = results_files
        files = {"results": [(None, path) for path in results], "references": references} if task.criteria else {}
        request = Request([examples["cat"].parent], task, Settings(raters, gold_every=0), sample=sample, **files)
        name = f"<i>{uuid4().hex}</i>"
        return name, Draft(request).create(home_database, name).path[1:]

    return create


@pytest.fixture(scope="session")
def browser(program):
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--use-fake-device-for-media-stream", *THRIFT])


@pytest.fixture
def browse(browser):
    """Open an address in a browser of its own. A script error or a request to another host fails the test."""
    contexts, faults = [], []

    def open_page(url, **options):
        own = ("/".join(url.split("/")[:3]) + "/", "data:", "blob:")
        contexts.append(browser.new_context(permissions=["camera", "clipboard-read", "clipboard-write"], **options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def visit(browse, server):
    """Open the Caption tab as a new visitor."""

    def open_tab(url=server.url, **options):
        page = browse(url, **options)
        expect(page.locator(".invitation")).to_be_visible()
        return page

    return open_tab
