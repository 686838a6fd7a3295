"""Decode the photos that visitors choose."""

import threading
from functools import lru_cache
from pathlib import Path

from PIL import Image

from core.images import load_photo

one_decode_at_a_time = threading.Lock()  # the largest photos take a gigabyte each


def decoded(path: Path) -> Image.Image:
    with one_decode_at_a_time:
        return _remembered(path)


@lru_cache(maxsize=4)
def _remembered(path: Path) -> Image.Image:
    """Gradio names an upload's folder by its content, so a path never changes its picture."""
    return load_photo(path, path.name)
