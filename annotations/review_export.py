"""A review's captions, with its corrections in and what it dropped left out."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any, BinaryIO, Literal
from zipfile import ZipFile

from annotations.errors import StudyError
from annotations.reviews import Review
from annotations.spreadsheet import csv_cell

ReviewFormat = Literal["jsonl", "csv", "coco", "sidecar"]
SUFFIXES = {"jsonl": "jsonl", "csv": "csv", "coco": "json", "sidecar": "zip"}
_COLUMNS = ("image", "caption", "status", "original", "score")


def export_review(review: Review, file: BinaryIO, form: ReviewFormat) -> None:
    kept = [(row, row.reviewed or row.caption) for row in review.rows() if row.status != "dropped"]
    records = (
        dict(zip(_COLUMNS, (row.image, text, row.status, row.caption, row.score), strict=True)) for row, text in kept
    )
    if form == "sidecar":
        _zip_sidecars(kept, file)
    elif form == "coco":
        file.write(_json([{"image_id": row.image_id, "caption": text} for row, text in kept]))
    elif form == "jsonl":
        file.writelines(map(_json, records))
    else:
        table = io.StringIO()
        csv.writer(table).writerows([_COLUMNS, *(map(csv_cell, record.values()) for record in records)])
        file.write(table.getvalue().encode("utf-8-sig"))  # Excel takes a file for UTF-8 only by this mark


def _json(value: Any) -> bytes:
    return f"{json.dumps(value, ensure_ascii=False)}\n".encode()


def _zip_sidecars(kept: Iterable[tuple[Any, str]], file: BinaryIO) -> None:
    """Laid out as the photos are, to be unpacked over them."""
    lines, owners = defaultdict(list), dict[str, str]()
    for row, text in kept:
        name = str(PurePosixPath(row.photo).with_suffix(".txt"))
        if (other := owners.setdefault(name.casefold(), row.photo)) != row.photo:
            raise StudyError(f"{other} and {row.photo} would share a .txt file. Choose another format")
        lines[name].append(" / ".join(text.splitlines()) + "\n")
    with ZipFile(file, "w") as archive:
        for name, own in lines.items():
            archive.writestr(name, "".join(own))
