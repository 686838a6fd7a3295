"""Captions and their references, with their n-grams counted once, as arrays, for every metric."""

import hashlib
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from core.grammar.tokens import metric_tokens

ORDERS = 4
_MIXER = np.uint64(0x9E3779B97F4A7C15)

type Tokens = Sequence[str]


class Grams(NamedTuple):
    """A row for each distinct n-gram of each sentence."""

    sentence: np.ndarray
    gram: np.ndarray
    """A 64-bit hash of its words, the same in every run."""
    times: np.ndarray


class Overlap(NamedTuple):
    """For one order of n-gram."""

    own: Grams
    theirs: Grams
    shared: np.ndarray
    """The rows of `theirs` whose n-gram is in their photo's caption too."""
    partners: np.ndarray
    """For each of those, its row in `own`."""


class Sentences:
    def __init__(self, tokens: Sequence[Tokens]) -> None:
        self.tokens = tokens
        self.lengths = np.fromiter(map(len, tokens), np.int64)
        self._words = np.fromiter(map(_word_hash, chain.from_iterable(tokens)), np.uint64)
        self._sentence = np.repeat(np.arange(len(tokens)), self.lengths)

    def grams(self, order: int) -> Grams:
        starts = np.flatnonzero(self._sentence[order - 1 :] == self._sentence[: max(0, len(self._words) - order + 1)])
        hashes = self._words[starts]
        for offset in range(1, order):
            hashes = hashes * _MIXER + self._words[starts + offset]
        _, first, times = np.unique(paired(hashes, self._sentence[starts]), return_index=True, return_counts=True)
        return Grams(self._sentence[starts[first]], hashes[first], times)


class Corpus:
    """One caption, and at least one reference, for each photo."""

    def __init__(self, captions: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> None:
        self.captions, self.references = Sentences(captions), Sentences(list(chain.from_iterable(references)))
        self.reference_counts = np.fromiter(map(len, references), np.int64)
        self.photo_of_reference = np.repeat(np.arange(len(references)), self.reference_counts)

    @staticmethod
    def from_text(captions: Sequence[str], references: Sequence[Sequence[str]]) -> Corpus:
        return Corpus([*map(metric_tokens, captions)], [[*map(metric_tokens, own)] for own in references])

    def __len__(self) -> int:
        return len(self.reference_counts)

    @cached_property
    def overlaps(self) -> list[Overlap]:
        found = []
        for order in range(1, ORDERS + 1):
            own, theirs = self.captions.grams(order), self.references.grams(order)
            wanted = paired(theirs.gram, self.photo_of_reference[theirs.sentence])
            found.append(Overlap(own, theirs, *look_up(wanted, paired(own.gram, own.sentence))))
        return found

    def best_of_references(self, values: np.ndarray) -> np.ndarray:
        """Each photo's largest, from a value for each reference."""
        return np.maximum.reduceat(values, np.cumsum(self.reference_counts) - self.reference_counts)


def paired(grams: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """One key for an n-gram and the number of a sentence or a photo."""
    return grams * _MIXER + owners.astype(np.uint64)


def look_up(wanted: np.ndarray, ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of `wanted` are in `ordered`, and where."""
    places = np.searchsorted(ordered, wanted)
    inside = np.flatnonzero(places < len(ordered))
    found = inside[ordered[places[inside]] == wanted[inside]]
    return found, places[found]


@lru_cache(maxsize=2**17)
def _word_hash(word: str) -> int:
    return int.from_bytes(hashlib.blake2b(word.encode(errors="replace"), digest_size=8).digest())
