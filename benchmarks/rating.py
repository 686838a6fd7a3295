"""Milliseconds from a rater's key to the next photo and caption on screen, beside Potato. Needs Chromium."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import Annotated

import cpuinfo
import numpy as np
import typer
from playwright.sync_api import Browser, Error, Page, expect

from benchmarks.inputs import table
from benchmarks.processes import COMMAND
from benchmarks.serving import chromium, free_port, studio_server
from core.images import find_photos

# The same stopwatch for both tools. It outlives a page load, and stops a frame after the new item is all there.
STOPWATCH = """
const now = () => performance.timeOrigin + performance.now();
const shown = () => {
  const photo = document.querySelector("#stage img, img[src*='/media/']");
  const ready = photo?.complete && photo.naturalWidth && photo.checkVisibility();
  return ready && document.body.innerText.match(/number \\d+/)?.[0];
};
addEventListener("keydown", () => (sessionStorage.pressed = JSON.stringify([now(), shown()])), true);
(function watch() {
  const [since, before] = JSON.parse(sessionStorage.pressed ?? "[]");
  if (since && shown() && shown() !== before) {
    delete sessionStorage.pressed;
    setTimeout(() => (window.waited = now() - since));
  }
  requestAnimationFrame(watch);
})();
"""
_LOOKING_MS = 400


def waits(page: Page, count: int, meanwhile: Callable[[], object] = lambda: None) -> list[float]:
    times = []
    for _ in range(count):
        meanwhile()
        page.wait_for_timeout(_LOOKING_MS)
        page.evaluate("window.waited = undefined")
        page.keyboard.press("3")
        times.append(page.wait_for_function("() => window.waited", polling=50).json_value())
    return times


def open_page(browser: Browser, address: str) -> Page:
    page = browser.new_page()
    page.add_init_script(STOPWATCH)
    for _ in range(120):
        with suppress(Error):
            page.goto(address)
            return page
        time.sleep(0.5)
    raise SystemExit(f"Nothing answers at {address}")


def time_studio(browser: Browser, folder: Path, photos: list[Path], count: int) -> Iterator[tuple[str, list[float]]]:
    table(folder / "system.csv", ("image", "caption"), ((p.name, f"Caption number {n}") for n, p in enumerate(photos)))
    with studio_server() as (_, site, _):
        options = ["--images", str(folder / "media"), "--results", str(folder / "system.csv"), "--site", site]
        link = subprocess.check_output([COMMAND, "study", "create", "timing", *options], text=True).strip()
        other = browser.new_page()
        other.goto(site)
        other.set_input_files("input[type=file]", photos[0])
        expect(other.locator(".viewer")).to_have_attribute("data-state", "done", timeout=600_000)
        expect(other.locator("#loading")).to_be_hidden(timeout=600_000)
        page = open_page(browser, link)
        page.locator("#name").fill("timer")
        page.keyboard.press("Enter")
        yield "Caption Studio", waits(page, count)

        uploads = cycle(photos)

        def keep_captioning() -> None:
            if other.locator(".viewer").get_attribute("data-state") != "writing":
                other.set_input_files("input[type=file]", next(uploads))

        yield "Caption Studio, while someone captions", waits(page, count, keep_captioning)


@contextmanager
def potato_server(command: str, folder: Path, photos: list[Path]) -> Iterator[str]:
    """At its quickest: one key rates and moves on, with no pause."""
    rows = [{"id": str(n), "photo": f"/media/{p.name}", "text": f"Caption number {n}"} for n, p in enumerate(photos)]
    (folder / "items.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
    scale = {"annotation_type": "radio", "name": "overall", "description": "How good?", "labels": list("12345")}
    config = {
        "annotation_task_name": "timing",
        "task_dir": ".",
        "output_annotation_dir": "answers",
        "data_files": ["items.jsonl"],
        "media_directory": "media",
        "item_properties": {"id_key": "id", "text_key": "text"},
        "require_password": False,
        "user_config": {"allow_all_users": True},
        "instance_display": {"fields": [{"key": "photo", "type": "image"}, {"key": "text", "type": "text"}]},
        "review_mode": {"enabled": True, "auto_advance": True, "delay_ms": 0},
        "annotation_schemes": [scale | {"sequential_key_binding": True}],
    }
    (folder / "config.yaml").write_text(json.dumps(config), encoding="utf-8")
    port = free_port()
    arguments = [command, "start", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def time_potato(browser: Browser, site: str, count: int) -> list[float]:
    page = open_page(browser, site)
    page.locator("input[name=email]").first.fill("timer")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Caption number").filter(visible=True)).to_be_visible()
    return waits(page, count)


def main(
    folder: Path,
    count: Annotated[int, typer.Option(help="Keys to time. The folder needs twice as many photos.")] = 60,
    potato: Annotated[str | None, typer.Option(help="The potato command, in an environment of its own.")] = None,
) -> None:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        work = Path(scratch)
        os.environ["CAPTION_STUDIO_HOME"] = scratch
        os.environ.pop("CAPTION_STUDIO_DB", None)
        (work / "media").mkdir()
        photos = [Path(shutil.copy(photo, work / "media")) for photo in find_photos([str(folder)])[: 2 * count + 2]]
        times = dict(time_studio(browser, work, photos, count))
        if potato:
            with potato_server(potato, work, photos) as site:
                times["Potato"] = time_potato(browser, site, count)
    print(f"{cpuinfo.get_cpu_info()['brand_raw']}, {count} keys each\n")
    print("| | Median, ms | 95th percentile, ms |\n|---|---|---|")
    for name, own in times.items():
        print("| {} | {:.0f} | {:.0f} |".format(name, *np.percentile(own, [50, 95])))


if __name__ == "__main__":
    typer.run(main)
