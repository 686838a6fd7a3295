"""Import a file of ratings, with its photos if there are any."""

from collections.abc import Sequence
from pathlib import Path

from annotations.database import Database
from annotations.importing import import_ratings
from annotations.rating_files import read_ratings
from app.studies.keeping import keep_photos
from core.images.naming import PhotoIndex
from core.progress import Track, untracked
from core.text import some


def import_file(
    database: Database,
    name: str,
    path: Path,
    photos: Sequence[Path] = (),
    captions: Path | None = None,
    track: Track = untracked,
) -> list[str]:
    """Returns what to tell the user."""
    ratings = read_ratings(path, captions)
    kept, notes = {}, []
    if photos:
        index = PhotoIndex(photos)
        found = index.match(rating.image for rating in ratings)
        kept = keep_photos({image: index.files[photo] for image, photo in found.items()}, track)
        if missing := [rating.image for rating in ratings if rating.image not in found]:
            notes.append(f"Imported without a photo: {some(missing)}.")
    added = import_ratings(database, name, ratings, kept)
    return [f"{name.strip()}: added {added:,} ratings; {len(ratings) - added:,} were there already.", *notes]
