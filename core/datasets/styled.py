"""Captions in a style: FlickrStyle10K, SentiCap, or a user's own."""

import json
import pickletools
from collections.abc import Mapping
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

from core.datasets.files import one_line, reading
from core.errors import DatasetError
from core.tables import read_table, read_text

_FLICKRSTYLE = {"funny_train.txt": "humorous", "romantic_train.txt": "romantic"}
_SENTICAP = "senticap_dataset.json"


class StyledCaption(NamedTuple):
    style: str
    caption: str
    image: str | None = None
    """Its photo's file name."""
    marked: tuple[str, ...] = ()
    """The words that carry the style, where that is known."""


def read_styled(path: Path) -> list[StyledCaption]:
    """`path` is a file, or a publisher's folder."""
    name = path.name.lower()
    if path.is_dir():
        if not (files := [file for own in (*_FLICKRSTYLE, _SENTICAP) for file in sorted(path.rglob(own))]):
            raise DatasetError(f"{path}: holds neither FlickrStyle10K nor SentiCap. Name a file of styled captions")
        return [row for file in files for row in read_styled(file)]
    if name in _FLICKRSTYLE:
        return _read_flickrstyle(path, _FLICKRSTYLE[name])
    if name == _SENTICAP:
        return _read_senticap(path)
    if name.endswith(".txt"):
        return [_row(path.stem, line) for line in read_text(path).splitlines() if line.strip()]
    if name.endswith((".jsonl", ".jsonl.gz")):
        with reading(path):
            lines = filter(str.strip, read_text(path).split("\n"))
            rows = [{key.lower(): value for key, value in json.loads(line).items()} for line in lines]
            return [_row(row["style"], row["caption"], row.get("image"), _marked(row)) for row in rows]
    table = read_table(path, {"style": (), "caption": ("text", "sentence")}, {"image": ("photo", "file_name")})
    return [_row(row["style"], row["caption"], row.get("image")) for row in table]


def _row(style: str, caption: str, image: str | None = None, marked: tuple[str, ...] = ()) -> StyledCaption:
    return StyledCaption(one_line(style).lower(), one_line(caption), Path(image or "").name or None, marked)


def _marked(sentence: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(compress(sentence.get("tokens", ()), sentence.get("word_sentiment", ())))


def _read_flickrstyle(file: Path, style: str) -> list[StyledCaption]:
    """The photos' names are a pickle, which is read as text and never run."""
    with reading(listing := file.with_name("train.p")):
        photos = [value for _, value, _ in pickletools.genops(listing.read_bytes()) if isinstance(value, str)]
    captions = [line for line in read_text(file).split("\n") if line.strip()]
    if len(captions) != len(photos):
        raise DatasetError(f"{file}: has {len(captions):,} captions for the {len(photos):,} photos of {listing.name}")
    return [_row(style, caption, photo) for caption, photo in zip(captions, photos, strict=True)]


def _read_senticap(file: Path) -> list[StyledCaption]:
    with reading(file):
        return [
            _row("positive" if own["sentiment"] else "negative", own["raw"], image["filename"], _marked(own))
            for image in json.loads(file.read_bytes())["images"]
            for own in image["sentences"]
        ]
