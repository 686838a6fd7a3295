"""Give each word of a sentence its grounding map."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from threading import Condition

import numpy as np
from cachetools import cached

from core.caption import Caption, words_of
from core.checkpoints import load_checkpoint
from core.datasets.lexicon import Lexicon
from core.encoders import PATCH_ROWS, SIGLIP_CELLS
from core.encoders.photos import siglip_patches
from core.encoders.words import siglip_words
from core.errors import StudioError
from core.grounding import GROUNDING_MODEL
from core.images import PhotoSource, load_photo
from core.paths import SHIPPED_CHECKPOINTS
from core.runtime import Network, open_network, resolve_device
from core.text import bare_words

MAX_WORDS = 256
MAX_CHARACTERS = 4000
_BEST_PATCHES = 8
_SEEN_FROM = 0.125  # on COCO's training photos, 95% of the things that captions name reach this, and 4% of absent ones


class Grounder:
    def __init__(self, folder: str | Path, device: str = "auto") -> None:
        checkpoint = load_checkpoint(Path(folder), GROUNDING_MODEL)
        device = resolve_device(device)
        self._compounds = Lexicon({name: name for name in checkpoint.settings["compounds"]})
        self.encode = siglip_patches(device)
        self._mean_word = checkpoint.weights["mean_word"]
        self._words = siglip_words(device)
        network = Network("matcher", "core.grounding.matcher:trained_matcher", checkpoint.digest, (str(folder),))
        self._matcher = open_network(network, device)

    def ground(self, photo: PhotoSource, sentence: str | Caption) -> Caption:
        caption = as_caption(sentence)
        return self.ground_encoded(self.encode(load_photo(photo)), caption)

    def ground_encoded(self, patches: np.ndarray, caption: Caption) -> Caption:
        queries = bare_words(" ".join(word.text for word in caption.words))
        for start, stop, compound in self._compounds.mentions(queries):
            queries[start:stop] = [compound] * (stop - start)
        maps = self.maps(patches, queries)
        words = (replace(word, grounding=heat) for word, heat in zip(caption.words, maps, strict=True))
        return replace(caption, words=tuple(words))

    def sees(self, patches: np.ndarray, phrases: Sequence[str]) -> list[bool]:
        return (self.likeness(patches, phrases) >= _SEEN_FROM).tolist()

    def likeness(self, patches: np.ndarray, phrases: Sequence[str]) -> np.ndarray:
        """Each phrase's mean cosine with the few patches that are most like it."""
        words = self._words(phrases) - self._mean_word
        cosines = words @ patches[PATCH_ROWS].T / np.linalg.norm(words, axis=1, keepdims=True)
        return np.sort(cosines, axis=1)[:, -_BEST_PATCHES:].mean(axis=1)

    def maps(self, patches: np.ndarray, queries: Sequence[str]) -> np.ndarray:
        """[queries, rows, columns]."""
        (log_maps,) = self._matcher(patches[PATCH_ROWS], self._words(queries))
        return np.exp(self._matcher.numpy(log_maps)).reshape(-1, SIGLIP_CELLS, SIGLIP_CELLS)


def as_caption(sentence: str | Caption) -> Caption:
    """A sentence that is fit to be grounded."""
    text = str(sentence)
    if len(text) > MAX_CHARACTERS or len(words := words_of(text)) > MAX_WORDS:
        raise StudioError(f"The sentence is too long: the limit is {MAX_WORDS} words and {MAX_CHARACTERS} characters")
    if not text.strip():
        raise StudioError("The sentence has no words to ground")
    return sentence if isinstance(sentence, Caption) else Caption(words)


@cached({}, condition=Condition())  # threads that ask together share one load
def shipped_grounder(device: str) -> Grounder:
    return Grounder(SHIPPED_CHECKPOINTS / GROUNDING_MODEL, device)
