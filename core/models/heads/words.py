"""A vocabulary of whole words."""

from collections.abc import Sequence

from core.grammar.tokens import metric_tokens
from core.japanese import is_japanese

END, UNKNOWN = 0, 1
"""The end token also starts a sentence."""
RESERVED = ("<end>", "<unknown>")
LINE_BREAK = "\n"
"""A word of vocabularies that come from poems."""
_TELLING_WORDS = 100


def caption_words(caption: str) -> list[str]:
    """As the metrics count them, less brackets and stray marks, and with the line breaks."""
    words: list[str] = []
    for line in caption.split(LINE_BREAK):
        own = [word for word in metric_tokens(line) if word[-1] != "-" and any(map(str.isalnum, word))]
        words += [LINE_BREAK, *own] if words and own else own
    return words


class WordVocabulary:
    end_token = END

    def __init__(self, words: Sequence[str]) -> None:
        self.words = [*RESERVED, *words]
        self._tokens = {word: token for token, word in enumerate(self.words)}
        self._pieces = [" " * self.starts_word(token) + word for token, word in enumerate(self.words)]
        self.line_break = self._tokens.get(LINE_BREAK)
        self.gap = "" if sum(map(is_japanese, words[:_TELLING_WORDS])) > len(words[:_TELLING_WORDS]) / 4 else " "
        """Between its words, as they are shown."""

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
