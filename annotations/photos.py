"""The studies' own copies of their photos, named by content, so that moving the originals breaks nothing."""

from dataclasses import dataclass
from pathlib import Path

from core.paths import data_folder


@dataclass(frozen=True)
class Photo:
    name: str
    digest: str | None = None
    """Of the original file. None where ratings came without their photo."""
    coco_id: int | None = None


def photo_file(digest: str) -> Path:
    return data_folder() / "photos" / digest[:2] / f"{digest}.jpg"
