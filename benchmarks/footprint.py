"""Start-up times, waits in the browser, and peak memory, as a user meets them. Needs Chromium."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
import typer
from PIL import Image
from playwright.sync_api import Page

from benchmarks.processes import COMMAND, measure, resident_megabytes
from benchmarks.serving import chromium, studio_server
from core.images import find_photos

type Row = tuple[str, str]


def command_line(photos: list[str], large_photo: str) -> Iterator[Row]:
    for name, arguments in {
        "`--help`": ["--help"],
        "`caption`, one photo, from a cold start": ["caption", photos[0]],
        "The same for a 48-megapixel JPEG": ["caption", large_photo],
    }.items():
        yield name, f"{statistics.median(measure(COMMAND, *arguments).seconds for _ in range(3)):.2f} s"
    for count in (len(photos) // 10, len(photos)):
        seconds, peak, _ = measure(COMMAND, "caption", *photos[:count])
        yield f"`caption`, {count} photos", f"{seconds:.0f} s, {peak:.0f} MB"


def waits(page: Page, photo: str) -> tuple[float, float]:
    """Seconds from the upload to the finished caption, and to its grounding."""
    started = time.perf_counter()
    page.set_input_files("input[type=file]", photo)
    times = []
    for states in (["writing"], ["grounding", "done"], ["done"]):
        page.wait_for_function("states => states.includes(document.querySelector('.viewer').dataset.state)", arg=states)
        times.append(time.perf_counter() - started)
    return times[1], times[2]


def browser(photos: list[str], large_photo: str) -> Iterator[Row]:
    with chromium() as opened:
        page, started = opened.new_page(), time.perf_counter()
        with studio_server() as (server, site):
            page.goto(site)
            page.wait_for_selector(".invitation")
            yield "`serve`, until the page shows", f"{time.perf_counter() - started:.1f} s"
            waits(page, photos[0])
            medians = map(statistics.median, zip(*(waits(page, photo) for photo in photos[1:]), strict=True))
            yield "Upload to caption, and to grounding", "{:.2f} s, {:.2f} s".format(*medians)
            yield "The same for a 48-megapixel JPEG", "{:.2f} s, {:.2f} s".format(*waits(page, large_photo))
            yield "The server's memory after that", f"{resident_megabytes(psutil.Process(server)):.0f} MB"


def main(folder: Path, count: int = 120) -> None:
    photos = find_photos([str(folder)])[:count]
    print("| | |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        large_photo = str(Path(scratch) / "large.jpg")
        Image.open(photos[0]).convert("RGB").resize((8000, 6000)).save(large_photo, quality=95)
        for rows in (command_line(photos, large_photo), browser(photos[:12], large_photo)):
            for name, figure in rows:
                print(f"| {name} | {figure} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
