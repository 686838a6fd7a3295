"""Where to look while writing each word: at its boxes, or else where the grounding teacher finds it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from core.datasets import Sample
from core.encoders import SMOLVLM_CELLS
from core.encoders.cache import CachedFeatures
from core.grounding.grounder import Grounder
from core.text import bare_words
from core.training.maps import box_target
from core.training.studio.examples import Look
from core.training.studio.replies import things_named

TEACHER_WEIGHT = 0.5  # against 1 for a box
_NOUN_COUNT_FLOOR = 4


class LookTeacher:
    def __init__(self, samples: Sequence[Sample], grounder: Grounder) -> None:
        self._samples, self._grounder = samples, grounder
        self._patches = CachedFeatures(grounder.encode, [sample.photo for sample in samples])
        self._nouns = [
            {word for caption in sample.captions for thing in things_named(caption) for word in thing.split()}
            for sample in samples
        ]
        self._photos_with = Counter(noun for nouns in self._nouns for noun in nouns)

    def looks(self, index: int, captions: Sequence[str]) -> list[dict[int, Look]]:
        """For each caption of one photo, by word."""
        sample = self._samples[index]
        nouns = sorted(noun for noun in self._nouns[index] if self._photos_with[noun] >= _NOUN_COUNT_FLOOR)
        maps: np.ndarray = self._grounder.maps(self._patches[index], nouns) if nouns else np.empty((0, 0, 0))
        taught = {noun: Look(_coarsen(heat), TEACHER_WEIGHT) for noun, heat in zip(nouns, maps, strict=True)}
        found = []
        for caption in captions:
            looks = {place: taught[word] for place, word in enumerate(bare_words(caption)) if word in taught}
            for start, stop, label in sample.boxed_mentions(caption):
                looks |= dict.fromkeys(range(start, stop), Look(box_target(sample.boxes[label], SMOLVLM_CELLS), 1.0))
            found.append(looks)
        return found


def _coarsen(heat: np.ndarray) -> np.ndarray:
    """The teacher's map on the captioner's grid, with each cell's weight shared out by area."""
    fine = np.kron(heat, np.ones((SMOLVLM_CELLS, SMOLVLM_CELLS), heat.dtype))
    blocks = fine.reshape(SMOLVLM_CELLS, len(heat), SMOLVLM_CELLS, len(heat))
    return blocks.sum(axis=(1, 3)).ravel() / SMOLVLM_CELLS**2
