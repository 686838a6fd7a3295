"""Visual Genome's region descriptions, and the paragraphs that Krause et al. (2017) collected for its photos."""

import json
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

from core.box import Box, Region
from core.datasets.files import one_line, reading
from core.datasets.sample import Sample, Split
from core.datasets.splits import held_out

REGIONS, PARAGRAPHS = "region_descriptions.json", "paragraphs_v1.json"
_PHOTO_FOLDERS = ("VG_100K", "VG_100K_2", "images")
_SPLIT_NAMES = {"train": "train", "dev": "val", "test": "test"}


def read_regions(folder: Path, split: Split) -> list[Sample]:
    """A photo's captions are its regions' phrases. The splits are DenseCap's, where its file is there."""
    with reading(file := _find(folder, "image_data.json")):
        sizes = {row.get("image_id", row.get("id")): (row["width"], row["height"]) for row in _rows(file)}
    regions = defaultdict(list)
    with reading(file := _find(folder, REGIONS)):
        for row in (row for photo in _rows(file) for row in photo["regions"] if row["phrase"].strip()):
            edges = row["x"], row["y"], row["x"] + row["width"], row["y"] + row["height"]
            shares = (min(1, max(0, edge / side)) for edge, side in zip(edges, sizes[row["image_id"]] * 2, strict=True))
            regions[row["image_id"]].append(Region(Box(*shares), one_line(row["phrase"])))
    with reading(file := _find(folder, "densecap_splits.json")):
        numbers = _rows(file)[_SPLIT_NAMES[split]] if file.exists() else held_out(regions, split)
    return [
        Sample(number, photo, tuple(region.phrase for region in regions[number]), regions=tuple(regions[number]))
        for number, photo in _photos(folder, [number for number in numbers if number in regions]).items()
    ]


def read_paragraphs(folder: Path, split: Split) -> list[Sample]:
    paragraphs = defaultdict(list)
    with reading(file := _find(folder, PARAGRAPHS)):
        for row in _rows(file):
            if paragraph := one_line(row["paragraph"]):
                paragraphs[row["image_id"]].append(paragraph)
    with reading(file := _find(folder, f"{_SPLIT_NAMES[split]}_split.json")):
        numbers = _rows(file) if _find(folder, "train_split.json").exists() else held_out(paragraphs, split)
    photos = _photos(folder, [number for number in numbers if number in paragraphs])
    return [Sample(number, photo, tuple(paragraphs[number])) for number, photo in photos.items()]


def _find(folder: Path, name: str) -> Path:
    return next(folder.glob(f"annotations/{name}"), folder / name)


def _rows(file: Path) -> Any:
    return json.loads(file.read_bytes())


def _photos(folder: Path, numbers: Collection[int]) -> dict[int, Path]:
    """The publishers spread them over two folders, in no order."""
    found = {file.name: file for name in _PHOTO_FOLDERS for file in (folder / name).rglob("*.jpg")}
    return {number: found.get(f"{number}.jpg", folder / f"{number}.jpg") for number in numbers}
