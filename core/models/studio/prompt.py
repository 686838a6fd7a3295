"""The tokens around a photo, and the way from captions to tokens and back."""

from collections.abc import Sequence
from copy import deepcopy
from functools import lru_cache

import numpy as np
from tokenizers import Tokenizer

from core.encoders import SMOLVLM_CELLS
from core.hub import SMOLVLM, hub_file

IMAGE_TOKENS = SMOLVLM_CELLS**2
_SPACE, _NEWLINE = "Ġ", "Ċ"  # as byte-level BPE spells them


class Prompt:
    def __init__(self) -> None:
        self._tokenizer = Tokenizer.from_file(str(hub_file(SMOLVLM, "tokenizer.json")))
        self._text_tokenizer = deepcopy(self._tokenizer)
        self._text_tokenizer.encode_special_tokens = True
        self.spell = lru_cache(maxsize=2**16)(self._spell)
        (self.image_token,) = self.encode("<image>")
        (self.end_token,) = self.encode("<end_of_utterance>")
        self.unwritable = np.array(self._unwritable())
        # SmolVLM's own chat format with no instruction: the adapter is the instruction.
        opening = "<|im_start|>User:<fake_token_around_image><global-img>"
        self.tokens = self.around(f"{opening}{'<image>' * IMAGE_TOKENS}<fake_token_around_image>")
        first = self.tokens.index(self.image_token)
        self.image_columns = slice(first, first + IMAGE_TOKENS)

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def encode_text(self, text: str) -> list[int]:
        """For users' words, in which "<image>" is only text."""
        return self._text_tokenizer.encode(text, add_special_tokens=False).ids

    def _spell(self, phrase: str) -> list[int]:
        """The tokens of a word or phrase in the middle of a sentence."""
        return self.encode_text(f" {phrase}")

    def around(self, request: str) -> list[int]:
        return self.encode(f"{request}<end_of_utterance>\nAssistant:")

    def decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(list(tokens))

    def starts_word(self, token: int) -> bool:
        return (self._tokenizer.id_to_token(token) or "").startswith(_SPACE)

    def _unwritable(self) -> list[int]:
        """Markup and line breaks, which no caption holds."""
        markup = set(self._tokenizer.get_added_tokens_decoder()) - {self.end_token}
        return sorted(markup | {token for text, token in self._tokenizer.get_vocab().items() if _NEWLINE in text})
