"""COCO, with boxes from `instances_SPLIT*.json` and class names from `synonyms.txt`; and STAIR, in its format."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from core.box import Box
from core.datasets.files import first_folder, one_line, read_lines, reading
from core.datasets.lexicon import Lexicon, class_lexicon
from core.datasets.sample import Sample, Split
from core.errors import DatasetError

_SPLIT_NAMES = {"train": ("train",), "dev": ("dev", "val"), "test": ("test",)}

type Instances = tuple[dict[int | str, dict[str, list[Box]]], list[str]]
"""Each photo's boxes, and the classes."""


def read_coco(folder: Path, split: Split) -> list[Sample]:
    files = _split_files(folder, "captions_{}*.json", split)
    return _read_split(folder, files[0], files[0].stem.removeprefix("captions_")) if files else []


def read_stair(folder: Path, split: Split) -> list[Sample]:
    """Japanese captions of COCO 2014. The files that have them split into words are preferred."""
    pattern = "stair_captions_*_{}"
    files = _split_files(folder, f"{pattern}_tokenized.json", split) or _split_files(folder, f"{pattern}.json", split)
    return _read_split(folder, files[0], f"{_SPLIT_NAMES[split][-1]}2014") if files else []


def _split_files(folder: Path, pattern: str, split: Split) -> list[Path]:
    """One, or none."""
    patterns = [place + pattern.format(name) for name in _SPLIT_NAMES[split] for place in ("", "annotations/")]
    files = sorted(file for own in patterns for file in folder.glob(own))
    if len(files) > 1:
        # COCO's 2014 and 2017 splits share photos, so a guess could put dev photos into training.
        raise DatasetError(f"{folder}: {' and '.join(file.name for file in files)} are both a {split} split; keep one")
    return files


def _read_split(folder: Path, file: Path, split_name: str) -> list[Sample]:
    photos = first_folder(folder, split_name, f"images/{split_name}", "images")
    boxes, classes = _read_instances(file.with_name(f"instances_{split_name}.json"))
    lexicon = _read_lexicon(folder / "synonyms.txt", classes)
    with reading(file):
        content = json.loads(file.read_bytes())
        paths = {image["id"]: photos / image["file_name"] for image in content["images"]}
        captions = defaultdict(list)
        for annotation in content["annotations"]:
            if annotation["image_id"] not in paths:
                raise DatasetError(f"{file}: a caption names image {annotation['image_id']!r}, which is not listed")
            if caption := one_line(annotation.get("tokenized_caption") or annotation["caption"]):
                captions[annotation["image_id"]].append(caption)
    return [
        Sample(
            image_id, path, tuple(captions[image_id]), dict(boxes.get(image_id, {})), lexicon, fully_boxed=bool(classes)
        )
        for image_id, path in paths.items()
        if image_id in captions
    ]


def read_objects(file: Path) -> list[Sample]:
    """An instances file's photos, with no captions. Its `synonyms.txt` is beside it, or beside its folder."""
    synonyms = [path for folder in file.resolve().parents[:2] if (path := folder / "synonyms.txt").exists()]
    if not synonyms:
        raise DatasetError(f"{file}: CHAIR's list of names for each class must lie beside it, as synonyms.txt")
    with reading(file):
        content = json.loads(file.read_bytes())
        boxes, classes = _instances(content)
        lexicon = _read_lexicon(synonyms[0], classes)
        return [Sample(i["id"], Path(i["file_name"]), (), dict(boxes[i["id"]]), lexicon) for i in content["images"]]


def _read_instances(file: Path) -> Instances:
    with reading(file):
        return _instances(json.loads(file.read_bytes())) if file.exists() else ({}, [])


def _instances(content: dict[str, Any]) -> Instances:
    boxes: dict[int | str, dict[str, list[Box]]] = defaultdict(lambda: defaultdict(list))
    classes = {category["id"]: category["name"] for category in content["categories"]}
    sizes = {image["id"]: (image["width"], image["height"]) for image in content["images"]}
    for annotation in content["annotations"]:
        left, top, width, height = annotation["bbox"]
        across, down = sizes[annotation["image_id"]]
        box = Box(left / across, top / down, (left + width) / across, (top + height) / down)
        boxes[annotation["image_id"]][classes[annotation["category_id"]]].append(box)
    return boxes, list(classes.values())


def _read_lexicon(file: Path, classes: list[str]) -> Lexicon:
    lines = read_lines(file) if file.exists() else []
    rows = [[name.strip() for name in line.split(",") if name.strip()] for line in lines]
    return class_lexicon([*([name] for name in classes), *filter(None, rows)])
