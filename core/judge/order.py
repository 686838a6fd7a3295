"""How natural a sentence's word order is: a bigram model of the commonest words, with tags for the rest."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from core.grammar.tagger import shipped_tagger
from core.grammar.tags import TAGS

_COMMON_WORDS = 150
_PRIOR_PAIRS = 2
_EDGE = 0


class WordOrder:
    def __init__(self, common: Sequence[str], affinity: np.ndarray) -> None:
        """`affinity` is the pointwise mutual information of one class following another."""
        self.common, self.affinity = list(common), affinity
        self._classes = {name: number for number, name in enumerate([*TAGS, *common], _EDGE + 1)}

    @staticmethod
    def learn(sentences: Sequence[Sequence[str]]) -> WordOrder:
        common = [word for word, _ in Counter(w for own in sentences for w in own).most_common(_COMMON_WORDS)]
        size = 1 + len(TAGS) + len(common)
        counter = WordOrder(common, np.zeros((size, size), np.float32))
        seen = counter.affinity
        np.add.at(seen, tuple(np.transpose([pair for words in sentences for pair in counter._pairs(words)])), 1)
        by_chance = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / seen.sum()
        return WordOrder(common, np.log((seen + _PRIOR_PAIRS) / (by_chance + _PRIOR_PAIRS)))

    def cues(self, words: Sequence[str]) -> list[float]:
        """The mean affinity of neighbours, and the mean of only what is against them."""
        affinities = self.affinity[tuple(np.transpose(self._pairs(words)))]
        return [affinities.mean(), affinities.clip(max=0).mean()]

    def _pairs(self, words: Sequence[str]) -> list[tuple[int, int]]:
        # A word's usual tag, since one read from its context would explain the disorder away.
        classes = [self._classes.get(word) or self._classes[shipped_tagger().usual_tag(word)] for word in words]
        return list(pairwise([_EDGE, *classes, _EDGE]))
