"""Encode sentences and words by their meaning, with MiniLM."""

from collections.abc import Sequence
from functools import cache
from itertools import batched
from threading import Lock

import numpy as np
from cachetools import LRUCache
from tokenizers import Tokenizer

from core.encoders import MINILM_WIDTH
from core.hub import MINILM, hub_file, hub_revision
from core.runtime import Network, open_network

_BATCH, _REMEMBERED, _MAX_TOKENS = 64, 50_000, 256


class SentenceEncoder:
    def __init__(self, device: str) -> None:
        self._tokenizer = Tokenizer.from_file(str(hub_file(MINILM, "tokenizer.json")))
        self._tokenizer.encode_special_tokens = True
        self._tokenizer.enable_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._runner = open_network(Network("minilm", "core.encoders.minilm:MiniLm", hub_revision(MINILM)), device)
        self._known: LRUCache[str, np.ndarray] = LRUCache(_REMEMBERED)
        self._lock = Lock()

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, width] unit vectors."""
        with self._lock:
            vectors = {text: self._known[text] for text in texts if text in self._known}
            missing = sorted(set(texts) - vectors.keys(), key=len)
            for batch in batched(missing, _BATCH, strict=False):
                (encoded,) = self._runner(np.array([own.ids for own in self._tokenizer.encode_batch(list(batch))]))
                vectors |= zip(batch, self._runner.numpy(encoded), strict=True)
            self._known.update((text, vectors[text]) for text in missing)
        return np.array([vectors[text] for text in texts], np.float32).reshape(-1, MINILM_WIDTH)


@cache
def minilm_sentences(device: str) -> SentenceEncoder:
    return SentenceEncoder(device)
