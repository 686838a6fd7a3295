"""Captioned photos, read from their publishers' layouts or from a user's own."""

from collections.abc import Callable
from pathlib import Path

from core.datasets import coco, conceptual, flickr, genome, karpathy, multim, own
from core.datasets.sample import Sample, Split
from core.errors import DatasetError

type Reader = Callable[[Path, Split], list[Sample]]
"""From the dataset's folder."""

_LAYOUTS: dict[str, Reader] = {
    "captions_*.json": coco.read_coco,
    flickr.FLICKR8K_CAPTIONS: flickr.read_flickr8k,
    flickr.FLICKR30K_CAPTIONS: flickr.read_flickr30k,
    karpathy.FILES: karpathy.read_karpathy,
    "stair_captions_*.json": coco.read_stair,
    genome.REGIONS: genome.read_regions,
    genome.PARAGRAPHS: genome.read_paragraphs,
    "*_GCC-*.tsv": conceptual.read_conceptual,
    multim.POEMS: multim.read_multim,
}
"""By the file that marks each."""
_ORIGINALS = (coco.read_coco, flickr.read_flickr8k, flickr.read_flickr30k)
"""Other layouts borrow their photos, and so often lie in their folders."""
_TEXT_FOLDERS = ("annotations", "Flickr8k_text")


def read_dataset(path: Path, split: Split) -> list[Sample]:
    """`path` is the dataset's folder, or the file of captions to read where the folder holds several kinds."""
    found = _layouts(path)
    if path.is_file():
        read = next(iter(found), None)
        folder = path.parent.parent if read and path.parent.name in _TEXT_FOLDERS else path.parent
        if read is karpathy.read_karpathy:
            return karpathy.read_split_file(path, folder, split)
        return read(folder, split) if read else own.read_listed(path, split)
    if not path.is_dir():
        raise DatasetError(f"{path}: no such folder")
    if len(found) > 1 and next(iter(found)) not in _ORIGINALS:
        raise DatasetError(f"{path}: holds {' and '.join(file.name for file in found.values())}. Name one of them")
    return next(iter(found), own.read_folder)(path, split)


def is_published(path: Path) -> bool:
    """As opposed to a user's own."""
    return bool(_layouts(path))


def _layouts(path: Path) -> dict[Reader, Path]:
    if path.is_file():
        return {read: path for pattern, read in _LAYOUTS.items() if path.match(pattern)}
    places = [path, *(path / name for name in _TEXT_FOLDERS)]
    return {read: file for pattern, read in _LAYOUTS.items() for place in places for file in place.glob(pattern)}


__all__ = ["Sample", "Split", "is_published", "read_dataset"]
