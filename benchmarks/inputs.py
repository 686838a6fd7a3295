"""Small and large inputs for the benchmarks, made from a folder of photos. Captions and ratings are made up."""

import csv
import random
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from PIL import Image

THINGS = ("dog", "man", "woman", "bus", "kite", "pizza", "horse", "boat")
_WORDS = (*THINGS, "a", "the", "red", "small", "on", "near", "rides", "holds", "grass", "street")


def table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def ratings_table(path: Path, count: int) -> Path:
    """Five raters for each caption, of four systems."""
    dice = random.Random(0)
    rows = (
        (f"{n // 20}.jpg", f"caption {n // 5}", THINGS[n // 5 % 4], f"rater {n % 35}", dice.randint(1, 5))
        for n in range(count)
    )
    return table(path, ("image", "caption", "system", "rater", "score"), rows)


def captions_table(path: Path, photos: int, each: int) -> Path:
    dice = random.Random(path.name)
    rows = ((f"{photo}.jpg", " ".join(dice.choices(_WORDS, k=10))) for photo in range(photos) for _ in range(each))
    return table(path, ("image", "caption"), rows)


def enlarged(photo: Path, path: Path) -> Path:
    """To 48 megapixels."""
    Image.open(photo).convert("RGB").resize((8000, 6000)).save(path, quality=95)
    return path


def folder_of(photos: Iterator[str], count: int, path: Path) -> Path:
    path.mkdir()
    for _ in range(count):
        shutil.copy(next(photos), path)
    return path
