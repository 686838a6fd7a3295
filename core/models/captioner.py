"""The interface that every model has."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from PIL import Image

from core.caption import Caption
from core.controls import Decoding, Steering
from core.errors import StudioError
from core.images import PhotoSource, load_photo
from core.models.registry import ModelEntry


class Captioner(ABC):
    """Safe to share between threads: a call keeps its state to itself."""

    def __init__(self, name: str, entry: ModelEntry, device: str) -> None:
        self.name, self.entry, self.device = name, entry, device
        self.batch_size = 4 if device == "cpu" else 32

    @abstractmethod
    def encode(self, photo: Image.Image) -> np.ndarray:
        """All that `write` needs of an upright RGB photo."""

    @abstractmethod
    def write(self, features: Sequence[np.ndarray], decoding: Decoding) -> Iterator[list[Caption]]:
        """Successive drafts for a batch of encoded photos. The last is the result."""

    def caption(
        self, photo: PhotoSource, steering: Steering | None = None, decoding: Decoding | None = None
    ) -> Caption:
        return next(self.caption_all([photo], steering, decoding))

    def caption_all(
        self, photos: Iterable[PhotoSource], steering: Steering | None = None, decoding: Decoding | None = None
    ) -> Iterator[Caption]:
        """A caption for each photo, in order. Photos are read as they are needed, so there can be any number."""
        self._check(steering)
        return self.caption_encoded((self.encode(load_photo(photo)) for photo in photos), decoding)

    def caption_encoded(self, features: Iterable[np.ndarray], decoding: Decoding | None = None) -> Iterator[Caption]:
        remaining = iter(features)
        while batch := list(islice(remaining, self.batch_size)):
            yield from deque(self.write(batch, decoding or Decoding()), maxlen=1)[0]

    def stream(
        self, photo: PhotoSource, steering: Steering | None = None, decoding: Decoding | None = None
    ) -> Iterator[Caption]:
        """The caption as it is written. A later draft may revise earlier words; the last is what `caption` returns."""
        self._check(steering)
        for (draft,) in self.write([self.encode(load_photo(photo))], decoding or Decoding()):
            yield replace(draft, truncated=False)
        if draft.truncated:
            yield draft

    def _check(self, steering: Steering | None) -> None:
        needed = steering.abilities_needed() if steering else []
        if missing := [ability for ability in needed if ability not in self.entry.abilities]:
            raise StudioError(f"{self.name} cannot be steered by {' or '.join(missing)}")
