"""A user's own photos, with a text file beside each, or with one file that lists their captions."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from core.datasets.caption_files import find_sidecars, read_captions, read_sidecars
from core.datasets.files import one_line, reading
from core.datasets.sample import Sample, Split, split_named
from core.datasets.splits import held_out
from core.errors import DatasetError
from core.images.naming import PhotoIndex
from core.text import some

_LIST_ENDINGS = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".json", ".jsonl", "captions.txt")


def read_folder(folder: Path, split: Split) -> list[Sample]:
    lists = sorted(file for file in folder.glob("[!.~]*") if file.name.lower().endswith(_LIST_ENDINGS))
    index = PhotoIndex([folder])
    photos, sidecars = index.files, find_sidecars(index)
    if not (sidecars or lists):
        raise DatasetError(f"{folder}: not a known layout, and has no table of captions and no text file by a photo")
    if len(lists) + bool(sidecars) > 1:
        sources = [*(file.name for file in lists), *["the text files by the photos"] * bool(sidecars)]
        raise DatasetError(f"{folder}: its captions could be {' or '.join(sources)}. Name the table, or move it away")
    if lists:
        return read_listed(lists[0], split)
    captions = defaultdict(list)
    for row in read_sidecars(sidecars):
        if row.caption:  # or the line is only a run's flag
            captions[row.image].append(row.caption)
    if lacking := [name for name in photos if not captions.get(name)]:
        raise DatasetError(f"{folder}: no caption in a text file by {some(lacking)}")
    return _samples(photos, captions, held_out(captions, split))


def read_listed(file: Path, split: Split) -> list[Sample]:
    """The photos are in the file's folder, or below it."""
    rows, index = read_captions(file), PhotoIndex([file.parent])
    names = index.match(row.image for row in rows)
    if missing := [row.image for row in rows if row.image not in names]:
        raise DatasetError(f"{file.name}: no photo in {file.parent} for {some(missing)}")
    if empty := [row.image for row in rows if not row.caption]:
        raise DatasetError(f"{file.name}: an empty caption for {some(empty)}")
    captions = defaultdict(list)
    splits: dict[str, set[Split]] = defaultdict(set)
    with reading(file):
        for row in rows:
            captions[name := names[row.image]].append(one_line(row.caption))
            splits[name] |= {split_named(row.split)} if row.split else set()
    if not any(splits.values()):
        return _samples(index.files, captions, held_out(captions, split))
    if unclear := [name for name, own in splits.items() if len(own) != 1]:
        raise DatasetError(f"{file.name}: each photo belongs to one split, but not {some(unclear)}")
    return _samples(index.files, captions, [name for name, own in splits.items() if split in own])


def _samples(photos: Mapping[str, Path], captions: Mapping[str, list[str]], names: list[str]) -> list[Sample]:
    return [Sample(name, photos[name], tuple(captions[name])) for name in sorted(names)]
