"""Have a judge put a run's captions in order, and store them as a review."""

from collections.abc import Sequence
from pathlib import Path

from annotations.database import Database
from annotations.reviews import Judged, create_review, unused_name
from core import PhotoError
from core.datasets.caption_files import FileCaption, find_sidecars, read_captions, read_sidecars
from core.errors import DatasetError
from core.images.naming import PhotoIndex
from core.judge.judge import Judge
from core.metrics.trial import Trial
from core.progress import Track
from core.text import some

PROBLEMS_SHOWN = 10


def review_run(
    database: Database, name: str, results: Path | None, folder: Path, judge: str, device: str, track: Track
) -> list[str]:
    """Without `results`, the captions are the text files beside the photos."""
    index = PhotoIndex([folder])
    if not (rows := read_captions(results) if results else read_sidecars(find_sidecars(index))):
        raise DatasetError(f"{folder}: no photo has a text file beside it. Give the run's file of results")
    return review_captions(database, name, rows, index, judge, device, track)


def review_captions(
    database: Database, name: str, rows: Sequence[FileCaption], index: PhotoIndex, judge: str, device: str, track: Track
) -> list[str]:
    """Returns what to tell the user."""
    name, scorer = unused_name(database, name), Judge.named(judge)
    photos = index.match(row.image for row in rows)
    if missing := [row.image for row in rows if row.image not in photos]:
        raise DatasetError(f"Captioned, but not among the photos: {some(missing)}")
    judged, unreadable = [], []
    for row in track(iter(rows), len(rows), "Judging"):
        file = index.files[photos[row.image]].absolute()
        try:
            (score,) = scorer(Trial([row.caption], [()], [file], device=device)).tolist()
        except PhotoError as error:  # it goes first, where a person will see it
            score = 0
            unreadable.append(str(error))
        judged.append(Judged(row.image, row.image_id, photos[row.image], file, row.caption, score, row.flags))
    create_review(database, name, judge.strip().lower(), judged)
    return [f"{name}: {len(judged):,} captions to review, worst first.", *unreadable[:PROBLEMS_SHOWN]]
