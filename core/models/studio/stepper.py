"""Drive the decoder for the search."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from core.encoders import SMOLVLM_CELLS
from core.models.studio.prompt import Prompt
from core.runtime import Runner
from core.search import Step

_CACHE_TENSORS, _KEY_HEADS, _HEAD_WIDTH = 60, 3, 64


class StudioStepper:
    """Each photo has one cache, which only grows. A hypothesis is the set of its columns that it may see."""

    def __init__(self, decoder: Runner, prompt: Prompt, unwritable: np.ndarray, features: Sequence[np.ndarray]) -> None:
        self.end_token = prompt.end_token
        self._decoder, self._prompt, self._unwritable = decoder, prompt, unwritable
        self._features = np.stack(features)
        photos, length = len(features), len(prompt.tokens)
        self._cache: list[Any] = [np.zeros((photos, _KEY_HEADS, 0, _HEAD_WIDTH), np.float32)] * _CACHE_TENSORS
        self._photo_of_row = np.arange(photos)
        self._seen_by_row = np.ones((photos, length), bool)
        self._position = length

    def start(self) -> Step:
        photos, length = self._seen_by_row.shape
        visual = np.zeros((photos, length, self._features.shape[2]), np.float32)
        visual[:, self._prompt.image_columns] = self._features
        return self._run(
            np.arange(1, photos + 1) * length - 1,
            np.tile(self._prompt.tokens, (photos, 1)),
            visual,
            np.tile(np.arange(length), (photos, 1)),
            np.tile(np.tri(length, dtype=bool), (photos, 1, 1)),
        )

    def advance(self, parents: np.ndarray, tokens: np.ndarray) -> Step:
        kept, first_rows, photo = np.unique(self._photo_of_row[parents], return_index=True, return_inverse=True)
        if len(kept) < len(self._cache[0]):
            self._cache = [tensor[kept] for tensor in self._cache]
        slot = np.arange(len(parents)) - first_rows[photo]
        shape = len(kept), int(slot.max()) + 1

        self._photo_of_row = photo
        self._seen_by_row = np.hstack([self._seen_by_row[parents], np.eye(shape[1], dtype=bool)[slot]])
        visible = np.zeros((*shape, self._seen_by_row.shape[1]), bool)
        visible[photo, slot] = self._seen_by_row
        padded = np.zeros(shape, np.int64)
        padded[photo, slot] = tokens
        positions = np.full(shape, self._position)
        self._position += 1
        no_visual = np.zeros((*shape, self._features.shape[2]), np.float32)
        return self._run(photo * shape[1] + slot, padded, no_visual, positions, visible)

    def _run(self, *inputs: np.ndarray) -> Step:
        log_probs, attention, *self._cache = self._decoder(*inputs, *self._cache)
        log_probs = self._decoder.numpy(log_probs)
        log_probs[:, self._unwritable] = -np.inf
        return Step(log_probs, self._decoder.numpy(attention).reshape(-1, SMOLVLM_CELLS, SMOLVLM_CELLS))
