"""One visitor's photo and sentence, and what can be done with them. Nothing here knows Gradio."""

import base64
import io
import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from app.web.loading import Models
from core import Caption, Decoding, StudioError
from core.caption import MapKind
from core.grounding.grounder import as_caption
from core.images import load_photo

Message = dict[str, Any]
"""For `viewer.js`. Each holds the whole view, since a slow browser may skip some."""

_PREVIEW_SIDE = 1400
_one_decode_at_a_time = threading.Lock()  # the largest photos take a gigabyte each


@lru_cache(maxsize=4)
def _decoded(path: Path) -> Image.Image:
    """Gradio names an upload's folder by its content, so a path never changes its picture."""
    return load_photo(path, path.name)


@dataclass
class Photo:
    path: Path
    preview: str = ""
    patches: np.ndarray | None = None

    def load(self) -> Image.Image:
        with _one_decode_at_a_time:
            return _decoded(self.path)


@dataclass(frozen=True)
class Work:
    photo: Photo
    caption: Caption | None = None


class Desk:
    """Each action replaces `work`. An action that finds its own work replaced has been overtaken, and stops."""

    def __init__(self) -> None:
        self.work: Work | None = None

    def open(self, path: Path) -> None:
        photo = Photo(path)
        preview = photo.load().copy()
        preview.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
        file = io.BytesIO()
        preview.save(file, "JPEG", quality=88)
        photo.preview = _data_url("image/jpeg", file.getvalue())
        self.work = Work(photo)

    def write(self, models: Models, decoding: Decoding) -> Iterator[Message]:
        photo = self._current().photo
        work = self.work = Work(photo)
        yield _view(work, "writing")
        for draft in models.captioner().stream(photo.load(), decoding=decoding):
            if self.work is not work:
                return
            yield _view(Work(photo, draft), "writing")
        if self.work is work:
            self.work = Work(photo, draft)
            yield _view(self.work, "grounding")

    def type(self, sentence: str) -> Message:
        work, typed = self._current(), as_caption(sentence)
        # The model's own sentence, unchanged, keeps its attention.
        if work.caption is None or work.caption.text != typed.text:
            work = self.work = replace(work, caption=typed)
        return _view(work, "grounding")

    def ground(self, models: Models) -> Message | None:
        work = self.work
        if work is None or work.caption is None:
            return None
        try:
            grounder = models.grounder()
            if work.photo.patches is None:
                work.photo.patches = grounder.encode(work.photo.load())
            grounded = replace(work, caption=grounder.ground_encoded(work.photo.patches, work.caption))
        except StudioError as error:
            return _view(work, "done") | {"error": str(error)} if self.work is work else None
        if self.work is not work:
            return None
        self.work = grounded
        return _view(grounded, "done")

    def failure(self, error: StudioError) -> Message:
        return (_view(self.work, "done") if self.work else {}) | {"error": str(error)}

    def json_file(self) -> Message:
        photo, caption = self._captioned()
        content = json.dumps({"image": photo.path.name} | caption.to_dict(), ensure_ascii=False)
        return {"name": f"{photo.path.stem}.json", "url": _data_url("application/json", content.encode())}

    def figure_file(self, kind: MapKind) -> Message:
        from core.figures import save_word_grid  # matplotlib would delay the page

        photo, caption = self._captioned()
        file = io.BytesIO()
        save_word_grid(photo.load(), caption, kind, file)
        return {"name": f"{photo.path.stem}.{kind}.png", "url": _data_url("image/png", file.getvalue())}

    def _current(self) -> Work:
        if self.work is None:
            raise StudioError("Choose a photo first")
        return self.work

    def _captioned(self) -> tuple[Photo, Caption]:
        work = self._current()
        if work.caption is None:
            raise StudioError("There is no caption yet")
        return work.photo, work.caption


def _view(work: Work, state: str) -> Message:
    caption = work.caption.to_dict() if work.caption else None
    return {"photo": work.photo.preview, "caption": caption, "state": state}


def _data_url(media_type: str, content: bytes) -> str:
    """Sent inside a message, a result never becomes a file that the server could serve to someone else."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
