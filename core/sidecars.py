"""The text file that holds a photo's captions beside it."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from core.errors import StudioError


def sidecar_of(photo: str) -> Path:
    return Path(photo).with_suffix(".txt")


def check_sidecars_apart(photos: Iterable[str]) -> None:
    sharers = defaultdict(list)
    for photo in dict.fromkeys(photos):
        # Letter case does not tell files apart on Windows and macOS.
        sharers[str(sidecar_of(photo).absolute()).casefold()].append(photo)
    if clashes := [" and ".join(names) for names in sharers.values() if len(names) > 1]:
        raise StudioError(f"These photos would share a .txt file, so nothing was written: {'; '.join(clashes)}")
