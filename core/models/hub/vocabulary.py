"""Any of transformers' tokenizers, as a `Vocabulary`."""

from collections.abc import Sequence
from typing import Any


class HubVocabulary:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer, self.end_token = tokenizer, tokenizer.eos_token_id
        self._word = self.spell("a")

    def spell(self, phrase: str) -> list[int]:
        return self._tokenizer.encode(f" {phrase}", add_special_tokens=False)

    def decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(list(tokens), skip_special_tokens=True)

    def starts_word(self, token: int) -> bool:
        """Tokenizers mark a word's start each in their own way, but all put a space before it."""
        return self.decode([*self._word, token]).removeprefix(self.decode(self._word))[:1].isspace()
