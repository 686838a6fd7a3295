"""Decode the next photos while a model works on this one."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from PIL import Image

from core.errors import PhotoError
from core.images.photo import PhotoSource, load_photo

_WORKERS = min(8, max(1, (os.process_cpu_count() or 1) // 2))  # the largest photos take a gigabyte each


def load_ahead(sources: Iterable[PhotoSource]) -> Iterator[Image.Image | PhotoError]:
    """In order, each photo or the reason that it cannot be read."""
    # An open picture is copied at once, since its owner may close it before a worker gets to it.
    held = (_attempt(source) if isinstance(source, Image.Image) else source for source in sources)
    with ThreadPoolExecutor(_WORKERS) as workers:
        yield from workers.map(_unless_loaded, held, buffersize=2 * _WORKERS)


def _unless_loaded(source: PhotoSource | PhotoError) -> Image.Image | PhotoError:
    return source if isinstance(source, Image.Image | PhotoError) else _attempt(source)


def _attempt(source: PhotoSource) -> Image.Image | PhotoError:
    try:
        return load_photo(source)
    except PhotoError as error:
        return error
