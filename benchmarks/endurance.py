"""One server under a lab's mixed load. The ratings are simulated, in a throwaway data folder. Needs Chromium."""

import json
import os
import random
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import cpuinfo
import httpx
import numpy as np
import psutil
import typer
from playwright.sync_api import Browser, Page, expect

from benchmarks.browsing import caption_upload, imported, trained
from benchmarks.inputs import THINGS, ratings_table, table
from benchmarks.processes import COMMAND, measure, resident_megabytes
from benchmarks.serving import chromium, studio_server
from core.images import find_photos

RATERS, CAPTIONERS, STUDY_PHOTOS, IMPORTED_ROWS = 20, 4, 100, 20_000
SECONDS_A_RATING, SECONDS_A_PHOTO, SECONDS_BETWEEN_CHORES = 5, 60, 600

type Ratings = dict[tuple[str, str], int]
"""By rater and caption."""


def rate(link: str, name: str, until: float, waits: list[float]) -> Ratings:
    """The ratings that the server acknowledged."""
    given, dice = {}, random.Random(name)
    with httpx.Client(base_url=link, timeout=120, limits=httpx.Limits(keepalive_expiry=2)) as client:
        client.get("")
        item = client.post("join", json={"name": name}).raise_for_status().json()["item"]
        while item and time.monotonic() < until:
            client.get(item["photo"]).raise_for_status()
            time.sleep(dice.uniform(0.5, 1.5) * SECONDS_A_RATING)
            given[name, item["captions"][0]] = score = dice.randint(1, 5)
            reply = client.post(f"answers/{item['id']}", json={"values": [score]}).raise_for_status()
            waits.append(reply.elapsed.total_seconds())
            item = reply.json()["item"]
    return given


def captioning(browser: Browser, site: str, photos: list[str], faults: list[str]) -> Iterator[None]:
    """A step for each photo. The people take turns, steer every other photo, and come back as new visitors."""
    pages = [_watched(browser, faults) for _ in range(CAPTIONERS)]
    for turn in count():
        rounds, page = turn // CAPTIONERS, pages[turn % CAPTIONERS]
        if rounds % 3 == 0:
            page.goto(site)
        caption_upload(page, Path(photos[turn % len(photos)]))
        if rounds % 2:
            page.get_by_role("button", name="plain" if rounds % 4 == 3 else "romantic", exact=True).click()
        faults += page.locator(".viewer .problem:visible").all_inner_texts()
        yield


def chores(page: Page, scratch: Path) -> Iterator[None]:
    """The owner imports a table and trains a judge on the live study, in turn."""
    for turn in count():
        imported(page, ratings_table(scratch / f"batch {turn}.csv", IMPORTED_ROWS))
        yield
        trained(page, "live")
        yield


def _watched(browser: Browser, faults: list[str]) -> Page:
    page = browser.new_page()
    page.set_default_timeout(600_000)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("response", lambda reply: faults.append(reply.url) if reply.status >= 500 else None)
    return page


def _live_study(photos: list[str], scratch: Path, site: str) -> str:
    """Returns its link."""
    rows = ((photo, f"A {thing} by door number {n}", thing) for n, photo in enumerate(photos) for thing in THINGS)
    results = table(scratch / "systems.csv", ("image", "caption", "system"), rows)
    options = ["--results", str(results), "--raters", str(RATERS), "--gold-every", "0", "--site", site]
    images = [word for photo in photos for word in ("--images", photo)]
    return measure(COMMAND, "study", "create", "live", *images, *options).output.decode().strip()


def main(folder: Path, minutes: float = 60) -> None:
    expect.set_options(timeout=600_000)
    photos, faults, waits, memory = find_photos([str(folder)]), list[str](), list[float](), list[float]()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser, ThreadPoolExecutor(RATERS) as threads:
        os.environ["CAPTION_STUDIO_HOME"] = scratch
        with studio_server() as server:
            link, owner = _live_study(photos[:STUDY_PHOTOS], Path(scratch), server.site), _watched(browser, faults)
            owner.goto(server.owner_link)
            started = time.monotonic()
            until = started + 60 * minutes
            raters = [threads.submit(rate, link, f"rater {number}", until, waits) for number in range(RATERS)]
            people, owners = captioning(browser, server.site, photos, faults), chores(owner, Path(scratch))
            captioned = done = 0
            while (now := time.monotonic()) < until:
                if now - started > (done + 0.5) * SECONDS_BETWEEN_CHORES / 2:
                    next(owners)
                    done += 1
                next(people)
                captioned += 1
                memory.append(resident_megabytes(psutil.Process(server.pid)))
                owner.wait_for_timeout(1000 * max(0, now + SECONDS_A_PHOTO / CAPTIONERS - time.monotonic()))
            given = {key: score for rater in raters for key, score in rater.result().items()}
            faults += owner.locator(".toast-body.error").all_inner_texts()
        exported = measure(COMMAND, "study", "export", "live", "--format", "jsonl", "--names").output.splitlines()
    stored = {(row["rater"], row["caption"]): row["score"] for row in map(json.loads, exported)}
    print(f"{cpuinfo.get_cpu_info()['brand_raw']}: {captioned} photos captioned, {done} imports and trainings")
    print(f"Ratings acknowledged: {len(given):,}. Stored: {len(exported):,}. The same: {stored == given}")
    print(
        "Saving one, ms: median {:.0f}, 99th percentile {:.0f}, longest {:.0f}".format(
            *1000 * np.percentile(waits, [50, 99, 100])
        )
    )
    print("Median memory in each sixth, MB:", *(f"{np.median(part):.0f}" for part in np.array_split(memory, 6)))
    print(f"Errors: {faults or 'none'}")
    if faults or stored != given:
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
