"""Flickr8k and Flickr30k: a file of captions, lists of each split's photos, and the Entities boxes where present."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from core.datasets.entities import Entities, read_entities
from core.datasets.files import first_folder, one_line, read_lines
from core.datasets.lexicon import Lexicon
from core.datasets.sample import Sample, Split
from core.errors import DatasetError

FLICKR8K_CAPTIONS, FLICKR30K_CAPTIONS = "Flickr8k.token.txt", "results_20130124.token"
_CAPTION_LINE = re.compile(r"(\S+)#\d+\s+(.+)")


def text_folder(folder: Path) -> Path:
    return first_folder(folder, "Flickr8k_text")


def read_flickr8k(folder: Path, split: Split) -> list[Sample]:
    caption_file = text_folder(folder) / FLICKR8K_CAPTIONS
    captions, split_file = _captions(caption_file), caption_file.with_name(f"Flickr_8k.{split}Images.txt")
    photos = folder / "Flicker8k_Dataset"  # the publishers' spelling
    return _samples(folder, photos, captions, read_lines(split_file), split_file)


def read_flickr30k(folder: Path, split: Split) -> list[Sample]:
    """The splits are those of the Entities release, which lists photos by number."""
    captions = _captions(next(folder.glob(f"annotations/{FLICKR30K_CAPTIONS}"), folder / FLICKR30K_CAPTIONS))
    split_file = folder / f"{'val' if split == 'dev' else split}.txt"
    names = [f"{line.removesuffix('.jpg')}.jpg" for line in read_lines(split_file)]
    return _samples(folder, first_folder(folder, "flickr30k-images", "images"), captions, names, split_file)


def _captions(file: Path) -> dict[str, list[str]]:
    captions = defaultdict(list)
    for line in read_lines(file):
        if not (match := _CAPTION_LINE.fullmatch(line)):
            raise DatasetError(f"{file}: expected 'photo.jpg#0', a tab and a caption, but found {line[:80]!r}")
        captions[match[1]].append(one_line(match[2]))
    return captions


def _samples(
    folder: Path, photos: Path, captions: dict[str, list[str]], names: Sequence[str], split_file: Path
) -> list[Sample]:
    if uncaptioned := [name for name in names if name not in captions]:
        raise DatasetError(f"{split_file}: {uncaptioned[0]!r} has no caption")
    flickr_ids = {name: Path(name).stem.partition("_")[0] for name in names}
    found = read_entities(folder, set(flickr_ids.values()))
    entities = {name: found.get(flickr_id, Entities({})) for name, flickr_id in flickr_ids.items()}
    lexicon = Lexicon({label: label for own in found.values() for label in own.boxes})
    return [
        Sample(name, photos / name, tuple(captions[name]), own.boxes, lexicon, own.regions)
        for name, own in entities.items()
    ]
