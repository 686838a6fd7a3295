"""Give a study its own copies of photos."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from annotations.photos import Photo, photo_file
from core.images import display_jpeg, file_digest, load_photo
from core.images.naming import coco_number
from core.paths import replacing
from core.progress import Track, untracked

_DECODERS = 2  # the largest photos take a gigabyte each


def keep_photo(name: str, path: Path) -> Photo:
    """The copy is what raters see: upright, sized for a screen and without the original's metadata."""
    photo = Photo(name, digest := file_digest(path), coco_number(name))
    if not photo_file(digest).exists():
        content = display_jpeg(load_photo(path, name))
        with replacing(photo_file(digest)) as draft, draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    return photo


def keep_photos(files: Mapping[str, Path], track: Track = untracked) -> dict[str, Photo]:
    with ThreadPoolExecutor(_DECODERS) as workers:
        try:
            kept = track(workers.map(keep_photo, files, files.values()), len(files), "Copying photos")
            return {photo.name: photo for photo in kept}
        finally:
            workers.shutdown(cancel_futures=True)
