"""Where shipped, user and rebuildable files live."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import platformdirs

from core.errors import StudioError, WriteError

CHECKPOINTS_VARIABLE = "CAPTION_STUDIO_CHECKPOINTS"
SHIPPED_CHECKPOINTS = Path(os.environ.get(CHECKPOINTS_VARIABLE) or Path(__file__).parents[1] / "checkpoints").resolve()
WEIGHTS_FILE = "weights.safetensors"


def data_folder() -> Path:
    return Path(os.environ.get("CAPTION_STUDIO_HOME") or platformdirs.user_data_dir("caption-studio"))


def trained_models_folder() -> Path:
    return data_folder() / "models"


def named_folder(parent: Path, name: str, kind: str) -> Path:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name):
        raise StudioError(f"A {kind}'s name is up to 60 letters, digits, hyphens and underscores, not {name[:70]!r}")
    return parent / name


def cache_folder() -> Path:
    return Path(os.environ.get("CAPTION_STUDIO_CACHE") or platformdirs.user_cache_dir("caption-studio"))


def feature_folder() -> Path:
    return cache_folder() / "features"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """In the cache, since the system's own may be held in memory."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=cache_folder()) as folder:
        yield Path(folder)


def sidecar_of(photo: str) -> Path:
    """The text file that holds its captions."""
    return Path(photo).with_suffix(".txt")


def check_sidecars_apart(photos: Iterable[str]) -> None:
    sharers = defaultdict(list)
    for photo in dict.fromkeys(photos):
        # Letter case does not tell files apart on Windows and macOS.
        sharers[str(sidecar_of(photo).absolute()).casefold()].append(photo)
    if clashes := [" and ".join(names) for names in sharers.values() if len(names) > 1]:
        raise StudioError(f"These photos would share a .txt file, so nothing was written: {'; '.join(clashes)}")


def check_plot_name(file: Path) -> None:
    if file.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise StudioError(f"{file.name}: a plot's name ends in .png, .svg or .pdf")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft that becomes `path` on success, so that a crash never leaves half a file."""
    draft = path.with_name(f".{uuid4().hex}{path.suffix}")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """The system's error for a full disk names no file."""
    try:
        yield
    except WriteError:
        raise
    except OSError as error:
        raise WriteError(f"Could not write {path}: {error.strerror or error}") from error
