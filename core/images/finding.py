"""Expand files and folders into photo paths."""

import os
from collections.abc import Iterable, Iterator

from core.errors import PhotoError

PHOTO_SUFFIXES = (
    ".jpg", ".jpeg", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif", ".tif", ".tiff", ".bmp", ".gif",
)  # fmt: skip


def find_photos(paths: Iterable[str]) -> list[str]:
    """Each photo once, spelled as given or found. A named file is kept whatever its suffix."""
    found: dict[str, str] = {}
    for path in paths:
        for photo in _walk(path) if os.path.isdir(path) else [path]:
            found.setdefault(os.path.abspath(photo), photo)
    return list(found.values())


def _walk(folder: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise PhotoError(f"{error.filename}: {error.strerror}")

    visited = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        # Dot names are hidden folders and the "._photo.jpg" metadata that macOS leaves on other disks.
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        for name in sorted(files):
            if name.lower().endswith(PHOTO_SUFFIXES) and not name.startswith("."):
                yield os.path.join(parent, name)
