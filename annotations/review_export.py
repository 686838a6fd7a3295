"""A review's captions, with its corrections in and what it dropped left out."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, BinaryIO, Literal
from zipfile import ZipFile

from annotations.reviews import Review
from annotations.spreadsheet import csv_cell
from core.paths import check_sidecars_apart, sidecar_of

ReviewFormat = Literal["jsonl", "csv", "coco", "sidecar"]
SUFFIXES = {"jsonl": "jsonl", "csv": "csv", "coco": "json", "sidecar": "zip"}
_COLUMNS = ("image", "caption", "status", "original", "score", "flags")


def export_review(review: Review, file: BinaryIO, form: ReviewFormat) -> None:
    kept = [(row, row.reviewed or row.caption) for row in review.rows() if row.status != "dropped"]
    records = (
        dict(zip(_COLUMNS, (row.image, text, row.status, row.caption, row.score, row.flags.strip()), strict=True))
        for row, text in kept
    )
    if form == "sidecar":
        _zip_sidecars(kept, file)
    elif form == "coco":
        file.write(_json([{"image_id": row.image_id, "caption": text} | _coco_flags(row) for row, text in kept]))
    elif form == "jsonl":
        file.writelines(map(_json, records))
    else:
        table = io.StringIO()
        csv.writer(table).writerows([_COLUMNS, *(map(csv_cell, record.values()) for record in records)])
        file.write(table.getvalue().encode("utf-8-sig"))  # Excel takes a file for UTF-8 only by this mark


def _json(value: Any) -> bytes:
    return f"{json.dumps(value, ensure_ascii=False)}\n".encode()


def _open_flags(row: Any) -> str:
    """A person's check clears them."""
    return row.flags if row.status == "unchecked" else ""


def _coco_flags(row: Any) -> dict[str, str]:
    return {"flags": flags.strip()} if (flags := _open_flags(row)) else {}


def _zip_sidecars(kept: Sequence[tuple[Any, str]], file: BinaryIO) -> None:
    """Laid out as the photos are, to be unpacked over them."""
    check_sidecars_apart(row.photo for row, _ in kept)
    lines = defaultdict(list)
    for row, text in kept:
        lines[sidecar_of(row.photo).as_posix()].append(f"{' / '.join(text.splitlines())}{_open_flags(row)}\n")
    with ZipFile(file, "w") as archive:
        for name, own in lines.items():
            archive.writestr(name, "".join(own))
