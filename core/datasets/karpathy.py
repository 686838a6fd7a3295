"""Karpathy and Fei-Fei's split files for COCO, Flickr8k and Flickr30k."""

import json
from pathlib import Path

from core.datasets.files import first_folder, one_line, reading
from core.datasets.sample import Sample, Split, split_named
from core.errors import DatasetError

FILES = "dataset_*.json"
_PHOTO_FOLDERS = ("images", "Flicker8k_Dataset", "flickr30k-images")


def read_karpathy(folder: Path, split: Split) -> list[Sample]:
    files = sorted([*folder.glob(FILES), *folder.glob(f"*/{FILES}")])
    if len(files) > 1:
        raise DatasetError(f"{folder}: holds {' and '.join(file.name for file in files)}. Name one of them")
    return read_split_file(files[0], folder, split)


def read_split_file(file: Path, folder: Path, split: Split) -> list[Sample]:
    with reading(file):
        images = [image for image in json.loads(file.read_bytes())["images"] if split_named(image["split"]) == split]
        places = {
            part: first_folder(folder, *([part, f"images/{part}"] if part else []), *_PHOTO_FOLDERS)
            for part in {image.get("filepath") for image in images}
        }
        return [
            Sample(image.get("cocoid", image["filename"]), places[image.get("filepath")] / image["filename"], captions)
            for image in images
            if (captions := tuple(filter(None, (one_line(sentence["raw"]) for sentence in image["sentences"]))))
        ]
