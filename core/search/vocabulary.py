"""What constraints need to know of a model's tokens, be they whole words or pieces."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np

type Spelling = tuple[int, ...]


class Vocabulary(Protocol):
    end_token: int

    def spell(self, phrase: str) -> Sequence[int]:
        """The tokens of a word or phrase. Empty if the model cannot write it."""

    def decode(self, tokens: Sequence[int]) -> str: ...

    def starts_word(self, token: int) -> bool: ...


def word_spans(vocabulary: Vocabulary, tokens: Sequence[int]) -> list[tuple[str, slice]]:
    """Each word, and the tokens that spell it."""
    starts = [index for index, token in enumerate(tokens) if index == 0 or vocabulary.starts_word(token)]
    spans = [slice(start, stop) for start, stop in pairwise([*starts, len(tokens)])]
    return [(word, span) for span in spans for word in vocabulary.decode(tokens[span]).split()]


class WordSet:
    """Words, as a tree of their tokens."""

    def __init__(self, words: Iterable[str], vocabulary: Vocabulary) -> None:
        self._spellings = {tuple(vocabulary.spell(word)) for word in words} - {()}
        following = defaultdict(set)
        for spelling in self._spellings:
            for length, token in enumerate(spelling):
                following[spelling[:length]].add(token)
        self._following = {start: np.array(sorted(tokens)) for start, tokens in following.items()}

    def __contains__(self, spelling: Spelling) -> bool:
        return spelling in self._spellings

    def after(self, start: Spelling) -> np.ndarray:
        """The tokens that lead on from `start` towards a word."""
        return self._following.get(start, np.zeros(0, np.int64))

    def endings(self, start: Spelling) -> Iterator[Spelling]:
        """Each way to finish a word from `start`, of which one may be empty."""
        if start in self:
            yield ()
        for token in self.after(start).tolist():
            yield from ((token, *ending) for ending in self.endings((*start, token)))
