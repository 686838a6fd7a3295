"""The one way in for photos, shared by models, previews and figures."""

import hashlib
import io
import os
import warnings
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from core.errors import PhotoError

PhotoSource = str | os.PathLike[str] | Image.Image

MAX_BYTES = 200 * 1024**2
MAX_PIXELS = 125_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF")
# No model or preview needs more, and JPEG decodes much faster at a fraction of its size.
WORKING_SIDE = 1024
_DISPLAY_SIDE = 1400

register_heif_opener()
# MAX_PIXELS is enforced below; Pillow's warning starts lower, at sizes that phones produce.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def load_photo(source: PhotoSource, name: str | None = None) -> Image.Image:
    """An upright RGB picture, shrunk if it is very large. `name` stands for the source in error messages."""
    name = name or ("The image" if isinstance(source, Image.Image) else os.fspath(source))
    try:
        if isinstance(source, Image.Image):
            _check_size(source, name)
            return _upright_rgb(source)
        _check_file(Path(source), name)
        with Image.open(source, formats=FORMATS) as image:
            _check_size(image, name)
            image.draft(None, (WORKING_SIDE, WORKING_SIDE))
            return _upright_rgb(image)
    except UnidentifiedImageError:
        raise PhotoError(f"{name}: not a JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP or GIF image") from None
    except Image.DecompressionBombError:
        raise PhotoError(f"{name}: over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or f"damaged image ({str(error).strip()})"
        raise PhotoError(f"{name}: {cause}") from error


def square_pixels(photo: Image.Image, side: int) -> np.ndarray:
    """[3, side, side] in -1..1. Stretching, not cropping, keeps maps valid over the whole photo."""
    square = photo.resize((side, side), Image.Resampling.BICUBIC)
    return np.asarray(square, dtype=np.float32).transpose(2, 0, 1) / 127.5 - 1


def display_jpeg(photo: Image.Image) -> bytes:
    """For a browser: large enough for any screen, and without metadata."""
    shown, file = photo.copy(), io.BytesIO()
    shown.thumbnail((_DISPLAY_SIDE, _DISPLAY_SIDE))
    shown.save(file, "JPEG", quality=88)
    return file.getvalue()


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise PhotoError(f"{path}: {error.strerror}") from error


def fingerprint(photo: Image.Image) -> tuple[tuple[int, int], bytes]:
    return photo.size, hashlib.sha256(photo.tobytes()).digest()


def _check_file(path: Path, name: str) -> None:
    size = path.stat().st_size
    if not path.is_file():
        raise PhotoError(f"{name}: not a regular file")
    if size == 0:
        raise PhotoError(f"{name}: the file is empty")
    if size > MAX_BYTES:
        raise PhotoError(f"{name}: {size / 1024**2:.0f} MB is over the limit of {MAX_BYTES // 1024**2} MB")


def _check_size(image: Image.Image, name: str) -> None:
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise PhotoError(f"{name}: {width} x {height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if width * height == 0:
        raise PhotoError(f"{name}: has no pixels")


def _upright_rgb(image: Image.Image) -> Image.Image:
    """Shrinking comes as early as it can, since each step before it copies the whole picture."""
    image.load()  # some decoders turn the picture themselves, and clear the tag
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    if image.mode.startswith("I") or image.mode == "F":
        image = _eight_bit_grey(image)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    factor = max(1, min(image.size) // WORKING_SIDE, max(image.size) // (4 * WORKING_SIDE))
    small = (image if image.mode == mode else image.convert(mode)).reduce(factor)
    # A new picture leaves the metadata behind: a place must not follow the pixels into a preview.
    photo = Image.new("RGB", small.size, "white")
    photo.paste(small, mask=small if mode == "RGBA" else None)
    photo.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(photo, in_place=True)
    return photo


def _eight_bit_grey(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255. 32-bit modes declare no range, so the values choose one."""
    values = np.nan_to_num(np.array(image, dtype=np.float32), copy=False, posinf=0, neginf=0)
    peak = float(values.max())
    ranges = (65535,) if image.mode.startswith("I;16") else (1, 255, 65535, peak)
    values *= 255 / next(white for white in ranges if peak <= white)
    return Image.fromarray(values.clip(0, 255, out=values).round(out=values).astype(np.uint8))
