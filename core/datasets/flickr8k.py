"""Flickr8k: `Flickr8k.token.txt`, the split lists and `Flicker8k_Dataset/` (the publishers' spelling)."""

import re
from collections import defaultdict
from pathlib import Path

from core.datasets.entities import read_entities
from core.datasets.files import read_lines
from core.datasets.lexicon import Lexicon
from core.datasets.sample import Sample, Split
from core.errors import DatasetError

_CAPTIONS = "Flickr8k.token.txt"
_CAPTION_LINE = re.compile(r"(\S+)#\d+\s+(.+)")


def text_folder(folder: Path) -> Path:
    return folder / "Flickr8k_text" if (folder / "Flickr8k_text").is_dir() else folder


def is_flickr8k(folder: Path) -> bool:
    return (text_folder(folder) / _CAPTIONS).exists()


def read_flickr8k(folder: Path, split: Split) -> list[Sample]:
    caption_file = text_folder(folder) / _CAPTIONS
    captions = defaultdict(list)
    for line in read_lines(caption_file):
        if not (match := _CAPTION_LINE.fullmatch(line)):
            raise DatasetError(f"{caption_file}: expected 'photo.jpg#0', a tab and a caption, but found {line[:80]!r}")
        captions[match[1]].append(" ".join(match[2].split()))

    split_file = caption_file.with_name(f"Flickr_8k.{split}Images.txt")
    names = list(dict.fromkeys(read_lines(split_file)))
    if uncaptioned := [name for name in names if name not in captions]:
        raise DatasetError(f"{split_file}: {uncaptioned[0]!r} has no caption in {_CAPTIONS}")

    flickr_ids = {name: name.partition("_")[0] for name in names}
    boxes = read_entities(folder, set(flickr_ids.values()))
    lexicon = Lexicon({label: label for labelled in boxes.values() for label in labelled})
    photos = folder / "Flicker8k_Dataset"
    return [
        Sample(name, photos / name, tuple(captions[name]), boxes.get(flickr_ids[name], {}), lexicon) for name in names
    ]
