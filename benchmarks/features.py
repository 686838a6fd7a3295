"""Seconds for each feature through Python, the command line and the browser, with the models cached. Needs Chromium."""

import os
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cpuinfo
import psutil
import typer
from playwright.sync_api import Page, expect
from tabulate import tabulate

from benchmarks import browsing
from benchmarks.inputs import captions_table, enlarged, folder_of, ratings_table
from benchmarks.processes import COMMAND, measure, resident_megabytes
from benchmarks.serving import chromium, studio_server
from core.images import find_photos

_IDLE_PERCENT = 25
_IN_PYTHON = """
import sys, time
from functools import cache
from pathlib import Path
started = time.perf_counter()
from core import Steering, ground, load
load = cache(load)
for given in sys.argv[2:]:
    exec(sys.argv[1])
    print(time.perf_counter() - started)
    started = time.perf_counter()
"""


class Feature(NamedTuple):
    name: str
    new_input: Callable[[], Path]
    """Every timing gets its own, so none is served from memory."""
    python: str = ""
    """Of `given`."""
    command: Callable[[Path], list[object]] | None = None
    browser: Callable[[Page, Path], object] | None = None


def features(photos: Iterator[str], scratch: Path) -> Iterator[Feature]:
    places = (scratch / f"input{number}" for number in count())
    yield from _of_photos(photos, places)
    for size in (2, 12):
        yield _of_a_folder(size, photos, places)
    for size in (100, 25_000):
        yield _of_scoring(size, places)
    for size in (200, 50_000):
        yield from _of_a_study(size, places)
    yield Feature("Back up those studies", lambda: next(places), command=lambda given: ["backup", given])


def _captioned(*options: object) -> Callable[[Path], list[object]]:
    return lambda given: ["caption", given, *options]


def _of_photos(photos: Iterator[str], places: Iterator[Path]) -> Iterator[Feature]:
    def photo() -> Path:
        return Path(next(photos))

    plain = "load().caption(given)", _captioned(), partial(browsing.caption_upload, grounded=False)
    yield Feature("Caption a photo", photo, *plain)
    yield Feature("The same, of 48 megapixels", lambda: enlarged(photo(), next(places).with_suffix(".jpg")), *plain)
    yield Feature("Caption and ground", photo, "ground(given, load().caption(given))", None, browsing.caption_upload)
    guided = "load().caption(given, Steering(['window']))"
    yield Feature("Guide by an object", photo, guided, _captioned("--object", "window"), browsing.guided)
    yield Feature("Five captions", photo, "load().captions(given, 5)", _captioned("-n", 5), browsing.more_captions)
    yield Feature("Caption with `up-down`", photo, "load('up-down').caption(given)", _captioned("--model", "up-down"))
    yield Feature("Compare five models", photo, browser=browsing.compared)


def _of_a_folder(size: int, photos: Iterator[str], places: Iterator[Path]) -> Feature:
    ways = "[*load().caption_all(Path(given).iterdir())]", _captioned(), browsing.folder_captioned
    return Feature(f"A folder of {size}", lambda: folder_of(photos, size, next(places)), *ways)


def _of_scoring(size: int, places: Iterator[Path]) -> Feature:
    references = captions_table(next(places).with_suffix(".csv"), size, 5)
    return Feature(
        f"Score {size:,} captions",
        lambda: captions_table(next(places).with_suffix(".csv"), size, 1),
        command=lambda given: ["score", given, "--references", references],
        browser=lambda page, given: browsing.scored(page, given, references),
    )


def _of_a_study(size: int, places: Iterator[Path]) -> Iterator[Feature]:
    study = Path(f"study{size}")
    yield Feature(
        f"Import {size:,} ratings",
        lambda: ratings_table(next(places).with_suffix(".csv"), size),
        command=lambda given: ["study", "import", study, given],
        browser=browsing.imported,
    )
    yield Feature("Their report", lambda: study, command=lambda given: ["study", "report", given])
    yield Feature("Their export", lambda: study, command=lambda given: ["study", "export", given])


def timed(feature: Feature, page: Page, server: psutil.Process) -> list[object]:
    in_python: list[float | None] = [None, None]
    in_browser, command_line = in_python.copy(), in_python.copy()
    if feature.python:
        given = [str(feature.new_input()) for _ in range(2)]
        in_python = [*map(float, measure(sys.executable, "-c", _IN_PYTHON, feature.python, *given).output.split())]
    if feature.command:
        seconds, megabytes, _ = measure(COMMAND, *map(str, feature.command(feature.new_input())))
        command_line = [seconds, round(megabytes)]
    if feature.browser:
        for turn in range(2):
            path, started = feature.new_input(), time.perf_counter()
            feature.browser(page, path)
            in_browser[turn] = time.perf_counter() - started
            _until_idle(server)
    return [feature.name, *in_python, *command_line, *in_browser]


def _until_idle(server: psutil.Process) -> None:
    """It goes on to ground a caption and find its objects, which must not slow the next timing."""
    while server.cpu_percent(0.4) > _IDLE_PERCENT:
        pass


def main(folder: Path) -> None:
    expect.set_options(timeout=600_000)
    photos = find_photos([str(folder)])
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        os.environ["CAPTION_STUDIO_HOME"] = scratch
        page, started = browser.new_page(), time.perf_counter()
        with studio_server() as server:
            page.goto(server.owner_link)
            page.wait_for_selector(".invitation")
            shown = time.perf_counter() - started
            page.wait_for_selector("#loading [role=status]")
            expect(page.locator("#loading")).to_be_hidden()
            ready, process = time.perf_counter() - started, psutil.Process(server.pid)
            rows = [
                timed(own, page, process)
                for own in features(iter(random.Random(1).sample(photos, len(photos))), Path(scratch))
            ]
            memory = resident_megabytes(process)
    header = ("", "Python, cold", "Warm", "Command", "Its MB", "Browser, first", "Again")
    print(cpuinfo.get_cpu_info()["brand_raw"], tabulate(rows, header, "github", floatfmt=".1f"), sep="\n\n")
    print(f"\n`--help`: {measure(COMMAND, '--help').seconds:.2f} s")
    print(f"`serve`: the page shows in {shown:.1f} s, the models in {ready:.0f} s, and it ends at {memory:.0f} MB")


if __name__ == "__main__":
    typer.run(main)
