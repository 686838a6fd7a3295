"""Conceptual Captions: the publishers' lists of captions and addresses, and the photos that the user has fetched."""

import re
import sys
from pathlib import Path

from core.datasets.files import first_folder, one_line, reading
from core.datasets.sample import Sample, Split
from core.errors import DatasetError
from core.images import PHOTO_SUFFIXES
from core.progress import Bar

_SPLITS = {"train": ("Train", "training", "train"), "dev": ("Validation", "validation", "val")}
"""The start of the list's name, and the photos' folders."""
_ROW_NUMBER = re.compile(r"([0-9]+)(?:_[0-9]+)?")


def read_conceptual(folder: Path, split: Split) -> list[Sample]:
    """A photo is named by its row, from 0. Many addresses are dead, so a row without a photo is no fault."""
    if split not in _SPLITS or not (file := next(folder.rglob(f"{_SPLITS[split][0]}_GCC-*.tsv"), None)):
        return []
    names = _SPLITS[split][1:]
    if (place := first_folder(folder, *names)) == folder:
        raise DatasetError(f"{folder}: the photos of {file.name} belong in a folder called {' or '.join(names)}")
    photos = {
        int(match[1]): path
        for path in sorted(place.rglob("*"))
        if path.suffix.lower() in ("", *PHOTO_SUFFIXES)
        and (match := _ROW_NUMBER.fullmatch(path.stem))
        and path.is_file()
    }
    samples, rows = [], 0
    with reading(file), file.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            caption, tab, address = line.strip().rpartition("\t")
            if not address or (not rows and "://" not in address and tab):  # empty, or a header that a fetcher needed
                continue
            if "://" not in address or not caption:
                raise DatasetError(f"{file}, line {number}: expected a caption, a tab and an address")
            if rows in photos:
                samples.append(Sample(rows, photos[rows], (one_line(caption),)))
            rows += 1
    if len(samples) < rows:
        Bar.write(f"{file.name}: {rows - len(samples):,} of {rows:,} rows have no photo in {place}", sys.stderr)
    return samples
