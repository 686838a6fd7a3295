"""Turn a head's trace of one caption into what users see: maps, boxes, gates and detected words."""

import math
from dataclasses import replace

import numpy as np

from core.box import Box
from core.caption import Caption, Word
from core.encoders import MAP_CELLS
from core.images.boxes import cell_boxes, coverage
from core.models.heads.head import ATTENTION, CONCEPT, CONCEPT_CHANCES, CONCEPTS, GATE, PLACE, RECALLED
from core.models.heads.views import BOXES, GRID_CELLS, MAP, REGIONS
from core.models.heads.words import END, WordVocabulary

SHOWN = (ATTENTION, PLACE, GATE, CONCEPT, CONCEPTS, CONCEPT_CHANCES, RECALLED)
_REGION_MAP_CELLS = 24


class Evidence:
    def __init__(
        self, found: dict[str, np.ndarray], views: np.ndarray, places: str | None, vocabulary: WordVocabulary
    ) -> None:
        """`found` holds one photo's memory, and its caption's trace."""
        self._found, self._by_region = found, places == REGIONS
        self._vocabulary, self._words = vocabulary, vocabulary.words
        cells = MAP_CELLS if places == MAP else GRID_CELLS
        self._boxes = views[BOXES].astype(np.float32) if self._by_region else cell_boxes(cells)
        self._maps = found.get(ATTENTION)
        if self._by_region and self._maps is not None:
            self._maps = self._maps @ coverage(self._boxes, _REGION_MAP_CELLS)

    def on_word(self, word: Word, step: int) -> Word:
        found, heat = self._found, None
        if self._maps is not None:
            heat = (self._maps[step] / self._maps[step].sum()).reshape(math.isqrt(self._maps.shape[1]), -1)
        return replace(
            word,
            attention=heat,
            box=Box(*self._boxes[found[PLACE][step]].tolist()) if PLACE in found and found[PLACE][step] >= 0 else None,
            gate=float(found[GATE][step]) if GATE in found else None,
            concept=self._words[found[CONCEPT][step]] if CONCEPT in found and found[CONCEPT][step] != END else None,
        )

    def on_caption(self, caption: Caption) -> Caption:
        detected = zip(self._found.get(CONCEPTS, ()), self._found.get(CONCEPT_CHANCES, ()), strict=True)
        concepts = tuple((self._words[token], float(chance)) for token, chance in detected if token != END)
        recalled = (self._vocabulary.decode(row[row != END]).strip() for row in self._found.get(RECALLED, ()))
        return replace(caption, concepts=concepts, recalled=tuple(filter(None, recalled)))
