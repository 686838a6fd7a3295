"""Encode words, phrases and sentences with SigLIP 2."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from safetensors import safe_open
from sentencepiece import SentencePieceProcessor

from core.encoders import SIGLIP_TEXT_LENGTH
from core.errors import StudioError
from core.hub import SIGLIP, hub_file, hub_revision
from core.runtime import Network, open_network

_PADDING = 0


class WordEncoder:
    def __init__(self, device: str) -> None:
        self._tokenizer = SentencePieceProcessor(str(hub_file(SIGLIP, "tokenizer.model")), add_eos=True)
        self._weights = hub_file(SIGLIP, "model.safetensors")
        network = Network("siglip-text", "core.encoders.towers:SiglipText", hub_revision(SIGLIP))
        self._runner = open_network(network, device)
        self._vector = lru_cache(maxsize=8192)(self._phrase)
        self.sentence = lru_cache(maxsize=8192)(self._sentence)

    def __call__(self, phrases: Sequence[str]) -> np.ndarray:
        """[phrases, width] unit vectors."""
        # SigLIP 2 was trained on lower case, which its tokeniser does not apply.
        return np.stack([self._vector(phrase.lower()) for phrase in phrases])

    def _phrase(self, phrase: str) -> np.ndarray:
        tokens = self._tokenizer.encode(phrase)
        if len(tokens) > SIGLIP_TEXT_LENGTH:
            raise StudioError(
                f"{phrase[:30]!r}… is too long to ground: the limit is {SIGLIP_TEXT_LENGTH} tokens a word"
            )
        return self._encode(tokens)

    def _sentence(self, sentence: str) -> np.ndarray:
        """Of a long one, as much as the model can read."""
        *tokens, end = self._tokenizer.encode(sentence.lower())
        return self._encode([*tokens[: SIGLIP_TEXT_LENGTH - 1], end])

    def _encode(self, tokens: list[int]) -> np.ndarray:
        # The model reads its answer off the last position, so the padding is part of the input.
        tokens += [_PADDING] * (SIGLIP_TEXT_LENGTH - len(tokens))
        with safe_open(self._weights, "numpy") as file:
            table = file.get_slice("text_model.embeddings.token_embedding.weight")
            embedded = np.concatenate([table[token : token + 1] for token in tokens])
        (vector,) = self._runner(embedded[None])
        return self._runner.numpy(vector)[0]


@cache
def siglip_words(device: str) -> WordEncoder:
    return WordEncoder(device)
