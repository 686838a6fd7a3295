"""What each further head adds to a photo's time, beside stock transformers' caption, and the server's memory."""

import random
import statistics
import sys
import time
from collections.abc import Callable
from itertools import cycle, islice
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
from core.models.captioner import Captioner
from core.models.catalogue import catalogue, head_names
from core.models.order import Order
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
    """To a caption with its maps: alone from the file, and in a batch from features. The encoders run once."""
    stock = fastest([Worker(own, sys.executable, "stock", device, own) for own in ("float32", "bfloat16")], spare)
    captioners = [load(name, device) for name in HEADS]

    def seconds_each(photo: str) -> list[float]:
        encoding = seconds(lambda: [captioner.order(photo) for captioner in captioners])
        return [stock.seconds_a_photo([photo]), encoding, *(seconds(own.caption, photo) for own in captioners)]

    def batched_milliseconds(captioner: Captioner) -> float:
        orders = [*islice(cycle([captioner.order(photo) for photo in photos]), captioner.batch_size)]
        orders = [Order(own.features, own.steering) for own in orders]
        return 1000 * min(seconds(captioner.write_together, orders) for _ in range(2)) / len(orders)

    _, *rounds = map(seconds_each, [spare, *photos])
    medians = [*map(statistics.median, zip(*rounds, strict=True))]
    names, batched = (
        ["transformers, SmolVLM", "Both encoders, once", *HEADS],
        [None, None, *map(batched_milliseconds, captioners)],
    )
    rows = [
        (name, 1000 * alone, alone / medians[0], each)
        for name, alone, each in zip(names, medians, batched, strict=True)
    ]
    columns = "", "Alone, ms", "Share of transformers' time", f"In a batch of {captioners[0].batch_size}, ms each"
    print(tabulate(sorted(rows, key=lambda row: -row[1]), columns, "github", floatfmt=("", ".0f", ".3f", ".1f")))


def seconds(work: Callable[..., object], *given: object) -> float:
    started = time.perf_counter()
    work(*given)
    return time.perf_counter() - started


def compare_tab(photos: list[str]) -> None:
    expect.set_options(timeout=300_000)
    with studio_server() as (pid, address, _), chromium() as browser:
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
