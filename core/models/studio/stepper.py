"""Drive the decoder for the search."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from core.encoders import SMOLVLM_CELLS
from core.models.studio.prompt import Prompt
from core.models.studio.request import Request
from core.runtime import Runner
from core.search import Step

_CACHE_TENSORS, _KEY_HEADS, _HEAD_WIDTH = 60, 3, 64


class StudioStepper:
    """Each photo has one cache, which only grows. A hypothesis is the set of its columns that it may see."""

    def __init__(
        self,
        decoder: Runner,
        prompt: Prompt,
        lookahead: np.ndarray,
        features: Sequence[np.ndarray],
        requests: Sequence[Request],
    ) -> None:
        self.end_token = prompt.end_token
        self._decoder, self._prompt, self._lookahead = decoder, prompt, lookahead
        self._features, self._requests = np.stack(features), list(requests)
        self._prompts = [prompt.tokens + prompt.encode_text(request.text()) for request in requests]
        photos = len(features)
        self._cache: list[Any] = [np.zeros((photos, _KEY_HEADS, 0, _HEAD_WIDTH), np.float32)] * _CACHE_TENSORS
        self._photo_of_row = np.arange(photos)
        self._words_by_row = np.zeros(photos, np.int64)
        self._position_by_row = np.array([len(tokens) for tokens in self._prompts])
        self._seen_by_row = np.arange(self._position_by_row.max()) < self._position_by_row[:, None]

    def start(self) -> Step:
        photos, length = self._seen_by_row.shape
        tokens = np.zeros((photos, length), np.int64)
        tokens[self._seen_by_row] = np.concatenate(self._prompts)
        added = np.zeros((photos, length, self._features.shape[2]), np.float32)
        added[:, self._prompt.image_columns] = self._features
        last = self._position_by_row - 1
        added[self._photo_of_row, last] = self._tags_ahead()
        positions = np.tile(np.arange(length), (photos, 1))
        visible = np.tile(np.tri(length, dtype=bool), (photos, 1, 1))
        return self._run(self._photo_of_row * length + last, tokens, added, positions, visible)

    def advance(self, parents: np.ndarray, tokens: np.ndarray) -> Step:
        kept, first_rows, photo = np.unique(self._photo_of_row[parents], return_index=True, return_inverse=True)
        if len(kept) < len(self._requests):
            self._cache = [tensor[kept] for tensor in self._cache]
            self._requests = [self._requests[index] for index in kept]
        slot = np.arange(len(parents)) - first_rows[photo]
        shape = len(kept), int(slot.max()) + 1

        def by_photo(by_row: np.ndarray) -> np.ndarray:
            padded = np.zeros((*shape, *by_row.shape[1:]), by_row.dtype)
            padded[photo, slot] = by_row
            return padded

        positions = self._position_by_row[parents]
        self._photo_of_row, self._position_by_row = photo, positions + 1
        self._words_by_row = self._words_by_row[parents] + [self._prompt.starts_word(token) for token in tokens]
        self._seen_by_row = np.hstack([self._seen_by_row[parents], np.eye(shape[1], dtype=bool)[slot]])
        inputs = (tokens.astype(np.int64), self._tags_ahead(), positions, self._seen_by_row)
        return self._run(photo * shape[1] + slot, *map(by_photo, inputs))

    def _tags_ahead(self) -> np.ndarray:
        rows = zip(self._photo_of_row, self._words_by_row.tolist(), strict=True)
        return self._lookahead[[self._requests[photo].lookahead(words) for photo, words in rows]].sum(axis=1)

    def _run(self, *inputs: np.ndarray) -> Step:
        log_probs, attention, *self._cache = self._decoder(*inputs, *self._cache)
        log_probs = self._decoder.numpy(log_probs)
        log_probs[:, self._prompt.unwritable] = -np.inf
        return Step(log_probs, self._decoder.numpy(attention).reshape(-1, SMOLVLM_CELLS, SMOLVLM_CELLS))
