"""Captioned photos, read from their publishers' layouts."""

from pathlib import Path

from core.datasets.coco import is_coco, read_coco
from core.datasets.flickr8k import is_flickr8k, read_flickr8k
from core.datasets.sample import Box, Sample, Split
from core.errors import DatasetError

_LAYOUTS = (
    ("COCO (captions_train*.json)", is_coco, read_coco),
    ("Flickr8k (Flickr8k.token.txt)", is_flickr8k, read_flickr8k),
)


def read_dataset(folder: Path, split: Split) -> list[Sample]:
    if not folder.is_dir():
        raise DatasetError(f"{folder}: no such folder")
    for _, matches, read in _LAYOUTS:
        if matches(folder):
            return read(folder, split)
    raise DatasetError(f"{folder}: not a known layout. Expected {' or '.join(name for name, _, _ in _LAYOUTS)}")


__all__ = ["Box", "Sample", "Split", "read_dataset"]
