"""A study's ratings as CSV, JSON Lines or, for written captions, COCO's format."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import product
from typing import Any, Literal, TextIO

from sqlalchemy import Row, func

from annotations.errors import StudyError
from annotations.schema import Role, State, assignments, credits, items, photos, raters, scores
from annotations.spreadsheet import csv_cell
from annotations.study import Study
from annotations.tasks import Kind

ExportFormat = Literal["csv", "jsonl", "coco"]
COLUMNS = (
    *("image", "caption", "system", "rater", "score", "criterion", "other_caption", "other_system", "shown_caption"),
    *("wrong_words", "comment", "seconds", "rated_at", "by_human", "steering", "item", "status"),
)
_NO_CREDIT = {"system": None, "by_human": None, "steering": None}


def export(study: Study, file: TextIO, form: ExportFormat, names: bool = False, everything: bool = False) -> None:
    """Raters go under pseudonyms unless `names`. `everything` adds gold checks, skips and excluded raters' work."""
    if form == "coco":
        json.dump(_coco(study, names, everything), file)
    elif form == "jsonl":
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rating_rows(study, names, everything))
    else:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        writer.writerows(map(csv_cell, row.values()) for row in rating_rows(study, names, everything))


def rating_rows(study: Study, names: bool = False, everything: bool = False) -> Iterator[dict[str, Any]]:
    """A row for each score and each system that it is credited to."""
    authors: dict[tuple[int, int], list[dict[str, Any]]] = defaultdict(list)
    for credit in study.run(study.select(credits).order_by(credits.c.item_id, credits.c.system)):
        authors[credit.item_id, credit.side].append(dict(credit._mapping))
    query = (
        study.select(assignments, photos.c.name.label("image"), items.c.role, items.c.caption, items.c.other_caption)
        .add_columns((raters.c.name if names else raters.c.pseudonym).label("rater"), raters.c.excluded)
        .add_columns(scores.c.criterion, scores.c.value)
        .join(items)
        .join(photos)
        .outerjoin_from(assignments, raters)
        .outerjoin_from(assignments, scores)
        .where(assignments.c.state.in_((State.ANSWERED, State.SKIPPED)))
        .order_by(assignments.c.id, func.coalesce(scores.c.criterion, 0))
    )
    for row in study.run(query.execution_options(yield_per=5000)):
        if everything or _status(row) == "counted":
            first = authors.get((row.item_id, 0)) or [_NO_CREDIT | {"caption": row.written or row.caption}]
            second = authors.get((row.item_id, 1)) or [_NO_CREDIT | {"caption": row.other_caption}]
            yield from (_row(study, row, own, other) for own, other in product(first, second))


def _status(row: Row[Any]) -> str:
    if row.excluded:
        return "excluded"
    return "skipped" if row.state == State.SKIPPED else "gold" if row.role == Role.GOLD else "counted"


def _row(study: Study, row: Row[Any], own: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    score = int(row.value) if row.value is not None and row.value.is_integer() else row.value
    criterion = None if row.criterion is None else study.task.criteria[row.criterion].name
    marked = row.wrong_words and [{"index": index, "word": row.caption.split()[index]} for index in row.wrong_words]
    rated_at = row.answered_at and datetime.fromtimestamp(row.answered_at, UTC).isoformat(timespec="seconds")
    values = (
        *(row.image, own["caption"], own["system"], row.rater, score, criterion, other["caption"], other["system"]),
        *(row.caption, marked, row.comment, row.seconds, rated_at, own["by_human"], own["steering"], row.item_id),
    )
    return dict(zip(COLUMNS, (*values, _status(row)), strict=True))


def _coco(study: Study, names: bool, everything: bool) -> dict[str, Any]:
    """Photos keep their COCO numbers, if each has its own."""
    if study.task.kind != Kind.WRITING:
        raise StudyError(f"COCO's format is for written captions, and {study.name} has none. Choose csv or jsonl")
    stored = study.run(study.select(photos).order_by(photos.c.id)).all()
    numbered = len({photo.coco_id for photo in stored} - {None}) == len(stored)
    ids = {photo.name: photo.coco_id if numbered else photo.id + 1 for photo in stored}
    written = [row for row in rating_rows(study, names, everything) if row["caption"]]
    return {
        "info": {"description": study.name},
        "licenses": [],
        "images": [{"id": ids[name], "file_name": name} for name in dict.fromkeys(row["image"] for row in written)],
        "annotations": [
            {"id": number, "image_id": ids[row["image"]], "caption": row["caption"], "rater": row["rater"]}
            for number, row in enumerate(written, 1)
        ],
    }
