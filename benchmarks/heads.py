"""What each further head adds to a photo's time, beside stock transformers' caption, and the server's memory."""

import random
import statistics
import sys
import time
from pathlib import Path
from typing import Annotated

import cpuinfo
import psutil
import typer
from playwright.sync_api import expect
from tabulate import tabulate

from benchmarks.processes import COMMAND, measure, resident_megabytes
from benchmarks.serving import chromium, studio_server
from benchmarks.speed import Worker, fastest
from core import load
from core.images import find_photos
from core.models.catalogue import catalogue, head_names
from core.runtime import resolve_device

HEADS = head_names()


def main(
    folder: Path,
    count: Annotated[int, typer.Option(help="Photos to time, drawn from the folder.")] = 8,
    device: str = "auto",
) -> None:
    device = resolve_device(device)
    spare, *photos = random.Random(0).sample(find_photos([str(folder)]), count + 1)
    print(f"{cpuinfo.get_cpu_info()['brand_raw']}, {device}, {count} photos\n")
    further_heads(photos, spare, device)
    cold = measure(COMMAND, "caption", spare, "--model", "up-down", "--device", device)
    print(f"\n`caption --model up-down` from a cold start: {cold.seconds:.1f} s in {cold.megabytes:.0f} MB")
    compare_tab(photos)


def further_heads(photos: list[str], spare: str, device: str) -> None:
    """From the file to a caption with its maps. The first pass over the heads pays for the encoders."""
    stock = fastest([Worker(own, sys.executable, "stock", device, own) for own in ("float32", "bfloat16")], spare)
    captioners = [load(name, device) for name in HEADS]

    def seconds_each(photo: str) -> list[float]:
        started = time.perf_counter()
        for captioner in captioners:
            captioner.order(photo)
        times = [time.perf_counter() - started]
        for captioner in captioners:
            started = time.perf_counter()
            captioner.caption(photo)
            times.append(time.perf_counter() - started)
        return [stock.seconds_a_photo([photo]), *times]

    _, *rounds = map(seconds_each, [spare, *photos])
    medians = [*map(statistics.median, zip(*rounds, strict=True))]
    names = ["transformers, SmolVLM", "Both encoders, once", *HEADS]
    rows = [(name, 1000 * seconds, seconds / medians[0]) for name, seconds in zip(names, medians, strict=True)]
    print(tabulate(rows, ("", "ms", "Share of transformers' time"), "github", floatfmt=("", ".0f", ".3f")))


def compare_tab(photos: list[str]) -> None:
    expect.set_options(timeout=300_000)
    with studio_server() as (pid, address), chromium() as browser:
        page = browser.new_page()
        page.goto(address)
        page.get_by_role("tab", name="Compare").click()
        tab = page.locator("#compare-tab")
        tab.get_by_role("button", name="More models").click()
        for name in HEADS:
            tab.get_by_label(f"{name} · {catalogue()[name].year}", exact=True).check()
        times, shown = [], ""
        for photo in photos:
            started = time.perf_counter()
            tab.locator("input[type=file]").set_input_files(photo)
            expect(picture := tab.locator("article img").first).not_to_have_attribute("src", shown)
            expect(tab.locator("article .time")).to_have_count(len(catalogue()))
            times.append(time.perf_counter() - started)
            shown = picture.get_attribute("src") or ""
        print(f"The Compare tab, from upload to all {len(catalogue())} captions: {statistics.median(times[1:]):.1f} s")
        print(f"The server then holds {resident_megabytes(psutil.Process(pid)):.0f} MB")


if __name__ == "__main__":
    typer.run(main)
