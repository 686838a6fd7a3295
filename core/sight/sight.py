"""One photo's objects and words."""

from collections.abc import Sequence
from functools import cached_property
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from core.caption import Caption
from core.grammar.forms import base_form
from core.grounding.grounder import as_caption, shipped_grounder
from core.images import fingerprint
from core.sight.detector import Detection, detector


class Sight:
    """Each model sees the photo once, and only when it is needed."""

    def __init__(self, photo: Image.Image, device: str) -> None:
        self._photo, self._device = photo, device

    @cached_property
    def detections(self) -> list[Detection]:
        return detector(self._device)(self._photo)

    def labels(self) -> list[str]:
        """Each kind of object detected, surest first."""
        return list(dict.fromkeys(detection.label for detection in self.detections))

    def unseen(self, phrases: Sequence[str]) -> tuple[str, ...]:
        """Those that the photo does not seem to hold. The matcher knows any phrase; the detector finds small things."""
        seen = shipped_grounder(self._device).sees(self._patches, phrases)
        doubted = [phrase for phrase, is_seen in zip(phrases, seen, strict=True) if not is_seen]
        return tuple(phrase for phrase in doubted if not self._detected(phrase))

    def ground(self, sentence: str | Caption) -> Caption:
        return shipped_grounder(self._device).ground_encoded(self._patches, as_caption(sentence))

    @cached_property
    def _patches(self) -> np.ndarray:
        return shipped_grounder(self._device).encode(self._photo, remember=True)

    def _detected(self, phrase: str) -> bool:
        """The detector's "cell phone" answers for "phones", but its "hot dog" does not for "dog"."""
        return any(base_form(phrase) in _names(label) for label in self.labels())


@cached(LRUCache(4), key=lambda photo, device: (fingerprint(photo), device), lock=Lock())
def look_at(photo: Image.Image, device: str) -> Sight:
    """For a photo from `load_photo`. The last few are remembered."""
    return Sight(photo, device)


def _names(label: str) -> set[str]:
    whole = base_form(label)
    return {whole} if label in ("hot dog", "teddy bear") else {whole, whole.split()[-1]}
