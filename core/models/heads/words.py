"""A vocabulary of whole words."""

from collections.abc import Sequence

from core.grammar.tokens import metric_tokens

END, UNKNOWN = 0, 1
"""The end token also starts a sentence."""
RESERVED = ("<end>", "<unknown>")


def caption_words(caption: str) -> list[str]:
    """As the metrics count them, less brackets and stray marks."""
    return [word for word in metric_tokens(caption) if word[-1] != "-" and any(map(str.isalnum, word))]


class WordVocabulary:
    end_token = END

    def __init__(self, words: Sequence[str]) -> None:
        self.words = [*RESERVED, *words]
        self._tokens = {word: token for token, word in enumerate(self.words)}
        self._pieces = [" " * self.starts_word(token) + word for token, word in enumerate(self.words)]

    def encode(self, caption: str) -> list[int]:
        return [self._tokens.get(word, UNKNOWN) for word in caption_words(caption)]

    def spell(self, phrase: str) -> list[int]:
        tokens = self.encode(phrase)
        return [] if UNKNOWN in tokens else tokens

    def decode(self, tokens: Sequence[int]) -> str:
        return "".join([self._pieces[token] for token in tokens])

    def starts_word(self, token: int) -> bool:
        """All do but the ends of "dog's" and "don't"."""
        return not self.words[token].startswith(("'", "n't"))
