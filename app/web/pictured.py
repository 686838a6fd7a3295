"""Lists of captions, each beside a small photo."""

from collections.abc import Iterable
from contextlib import suppress
from html import escape
from pathlib import Path

from app.web.downloads import preview_url
from core import PhotoError
from core.images import load_photo

_THUMBNAIL = (240, 240)


def pictured_list(title: str, entries: Iterable[str]) -> str:
    return f'<h3>{escape(title)}</h3><ul class="pictured">{"".join(entries)}</ul>'


def pictured_entry(photo: Path | None, captions: Iterable[str], details: str) -> str:
    """Without a photo that can be read, the words stand alone."""
    picture = ""
    if photo:
        with suppress(PhotoError):
            (small := load_photo(photo)).thumbnail(_THUMBNAIL)
            picture = f'<img alt="" src="{preview_url(small)}">'
    lines = "".join(f"<p>{escape(caption)}</p>" for caption in captions)
    return f"<li>{picture}<div>{lines}<small>{escape(details)}</small></div></li>"
