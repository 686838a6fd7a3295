"""Seconds a photo, from file to caption, beside stock transformers and optimum-intel in the same run."""

import json
import random
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import cpuinfo
import typer

from benchmarks.worker import CONTROLS
from core.images import find_photos
from core.progress import Bar
from core.runtime import resolve_device

BATCH_SIZES = {"cpu": (1, 4, 8, 16), "gpu": (16, 32, 64, 128)}


class Worker:
    def __init__(self, name: str, python: str, *arguments: str) -> None:
        self.name = name
        command = [python, str(Path(__file__).with_name("worker.py")), *arguments]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.words: list[int] = []

    def seconds_a_photo(self, photos: list[str], batch_size: int = 1) -> float:
        assert self._process.stdout
        print(json.dumps([photos, batch_size]), file=self._process.stdin, flush=True)
        seconds, captions = json.loads(self._process.stdout.readline() or sys.exit(f"{self.name} failed"))
        self.words += [len(caption.split()) for caption in captions]
        return seconds / len(photos)


def fastest(workers: list[Worker], photo: str) -> Worker:
    """The first round warms them all."""
    for worker in workers:
        worker.seconds_a_photo([photo])
    return min(workers, key=lambda worker: worker.seconds_a_photo([photo]))


def main(
    folder: Path,
    count: Annotated[int, typer.Option(help="Photos to time, drawn from the folder.")] = 16,
    optimum_python: Annotated[str | None, typer.Option(help="The Python of an environment with optimum-intel.")] = None,
    device: str = "auto",
) -> None:
    device = resolve_device(device)
    spare, *photos = random.Random(0).sample(find_photos([str(folder)]), count + 1)
    precisions = ("float32", "bfloat16")
    studio = fastest([Worker("studio", sys.executable, "studio", device)], spare)
    stock = fastest([Worker(f"transformers, {p}", sys.executable, "stock", device, p) for p in precisions], spare)
    workers = [studio, stock]
    if optimum_python:
        variants = [Worker(f"optimum-intel, {p}", optimum_python, "optimum", p) for p in ("float", "int8")]
        workers.append(fastest(variants, spare))

    # Taking turns photo by photo cancels drift in the machine's speed.
    rounds = [[worker.seconds_a_photo([photo]) for worker in workers] for photo in Bar(photos, desc="One at a time")]
    alone = dict(zip(workers, map(statistics.median, zip(*rounds, strict=True)), strict=True))

    sizes = BATCH_SIZES["cpu" if device == "cpu" else "gpu"]
    batched: dict[Worker, dict[int, float]] = {worker: {} for worker in workers}
    for size in Bar([size for size in sizes if size <= count] or [count], desc="As a folder"):
        for worker in workers:
            batched[worker][size] = worker.seconds_a_photo(photos, size)
    # The studio picks its own batch size, so its rounds are repeats. Each peer gets its best round.
    in_folder = {worker: min(times.values()) for worker, times in batched.items()}
    in_folder[studio] = statistics.median(batched[studio].values())

    print(f"{cpuinfo.get_cpu_info()['brand_raw']}, {device}, {count} photos\n")
    print("| | One photo, s | Ratio | Folder, s a photo | Ratio | Best batch | Words |\n|---|---|---|---|---|---|---|")
    for worker in workers:
        best = "its own" if worker is studio else min(batched[worker], key=batched[worker].__getitem__)
        print(
            f"| {worker.name} | {alone[worker]:.2f} | {alone[worker] / alone[studio]:.1f} | {in_folder[worker]:.2f} "
            f"| {in_folder[worker] / in_folder[studio]:.1f} | {best} | {statistics.mean(worker.words):.1f} |"
        )
    steering(photos, spare, stock, device)


def steering(photos: list[str], spare: str, stock: Worker, device: str) -> None:
    worker = Worker("studio", sys.executable, "steered", device)
    rounds = [
        [stock.seconds_a_photo([photo]), *(worker.seconds_a_photo([photo], way) for way in range(len(CONTROLS)))]
        for photo in Bar([spare, *photos], desc="Steering")
    ]
    theirs, _, *ours = map(statistics.median, zip(*rounds[1:], strict=True))
    print(f"\n| Steering a loaded photo | Seconds | Ratio to stock's plain caption, {theirs:.2f} s |\n|---|---|---|")
    for name, seconds in zip(list(CONTROLS)[1:], ours, strict=True):
        print(f"| {name} | {seconds:.2f} | {theirs / seconds:.1f} |")


if __name__ == "__main__":
    typer.run(main)
