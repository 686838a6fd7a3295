"""Texts that need not have a photo: sentences, paragraphs and poems."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from core.datasets import is_published, read_dataset
from core.datasets.files import one_line, tidy_lines
from core.errors import DatasetError
from core.tables import read_table, read_text

_TABLE = re.compile(r"\.(csv|tsv|xls[xm]?|ods|jsonl?)(\.gz)?$", re.IGNORECASE)
_REQUIRED = {"text": ("caption", "sentence", "paragraph", "poem")}
_OPTIONAL = {"image": ("photo", "file_name", "filename")}


class Text(NamedTuple):
    text: str
    image: str | None = None
    """Its photo's file name."""


def read_texts(path: Path, in_lines: bool = False) -> list[Text]:
    """From a text file, a folder of those, a table, or a published dataset's training split.

    With `in_lines`, as for poems, a text keeps its lines, and in a text file it ends at an empty one.
    """
    tidy = tidy_lines if in_lines else one_line
    if not (rows := [Text(text, row.image) for row in _rows(path, in_lines) if (text := tidy(row.text))]):
        raise DatasetError(f"{path}: holds no text")
    return rows


def read_corpus(paths: Collection[Path], in_lines: bool = False) -> list[str]:
    return [row.text for path in paths for row in read_texts(path, in_lines)]


def _rows(path: Path, in_lines: bool) -> list[Text]:
    if is_published(path):
        return [Text(text, own.photo.name) for own in read_dataset(path, "train") for text in own.captions]
    if path.is_dir():
        files = sorted(path.rglob("[!.]*.txt", case_sensitive=False))
        return [row for file in files for row in _rows(file, in_lines)]
    if path.match("tgif-*.tsv"):  # an address, a tab and a sentence, with no header
        return [Text(line.partition("\t")[2]) for line in read_text(path).splitlines()]
    if _TABLE.search(path.name):
        table = read_table(path, _REQUIRED, _OPTIONAL)
        return [Text(row.get("text"), Path(row.get("image")).name or None) for row in table]
    lines = "\n".join(read_text(path).splitlines())
    return [*map(Text, re.split(r"\n\s*\n" if in_lines else "\n", lines))]
