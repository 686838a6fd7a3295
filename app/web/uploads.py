"""Decode the photos that visitors choose."""

import threading
from functools import lru_cache
from pathlib import Path

from gradio.utils import get_upload_folder, is_in_or_equal
from PIL import Image

from core import PhotoError
from core.images import load_photo

one_decode_at_a_time = threading.Lock()  # the largest photos take a gigabyte each


def uploaded_path(path: str) -> Path:
    """Gradio checks the paths that its own components receive, but not all that an API call can hold."""
    if not is_in_or_equal(path, get_upload_folder()):
        raise PhotoError("The image was not uploaded. Wrap its path in gradio_client.handle_file")
    return Path(path)


def decoded(path: Path) -> Image.Image:
    with one_decode_at_a_time:
        return _remembered(path)


@lru_cache(maxsize=4)
def _remembered(path: Path) -> Image.Image:
    """Gradio names an upload's folder by its content, so a path never changes its picture."""
    return load_photo(path, path.name)
