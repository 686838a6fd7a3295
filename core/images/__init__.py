"""Files in, upright RGB pictures out."""

from core.images.finding import PHOTO_SUFFIXES, find_photos
from core.images.photo import (
    MAX_BYTES,
    MAX_PIXELS,
    PhotoSource,
    display_jpeg,
    file_digest,
    fingerprint,
    load_photo,
    square_pixels,
)

__all__ = [
    "MAX_BYTES",
    "MAX_PIXELS",
    "PHOTO_SUFFIXES",
    "PhotoSource",
    "display_jpeg",
    "file_digest",
    "find_photos",
    "fingerprint",
    "load_photo",
    "square_pixels",
]
