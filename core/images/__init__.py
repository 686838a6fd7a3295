"""Files in, upright RGB pictures out."""

from core.images.finding import PHOTO_SUFFIXES, find_photos
from core.images.photo import MAX_BYTES, MAX_PIXELS, PhotoSource, fingerprint, load_photo, square_pixels

__all__ = [
    "MAX_BYTES",
    "MAX_PIXELS",
    "PHOTO_SUFFIXES",
    "PhotoSource",
    "find_photos",
    "fingerprint",
    "load_photo",
    "square_pixels",
]
