"""Where shipped, user and rebuildable files live."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import platformdirs

SHIPPED_CHECKPOINTS = Path(__file__).resolve().parents[1] / "checkpoints"


def data_folder() -> Path:
    return Path(os.environ.get("CAPTION_STUDIO_HOME") or platformdirs.user_data_dir("caption-studio"))


def cache_folder() -> Path:
    return Path(os.environ.get("CAPTION_STUDIO_CACHE") or platformdirs.user_cache_dir("caption-studio"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft that becomes `path` on success, so that a crash never leaves half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
