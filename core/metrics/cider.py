"""CIDEr-D (Vedantam et al., 2015), on pycocoevalcap's scale. Tables for people multiply it by 100."""

import math
from collections import Counter
from collections.abc import Sequence

from core.errors import StudioError
from core.metrics.tokens import metric_tokens

_ORDERS = range(1, 5)
_LENGTH_SIGMA = 6

Gram = tuple[str, ...]


def _grams(tokens: list[str], order: int) -> Counter[Gram]:
    return Counter(tuple(tokens[start : start + order]) for start in range(len(tokens) - order + 1))


class Cider:
    def __init__(self, corpus: Sequence[Sequence[str]]) -> None:
        """`corpus` holds each photo's references, and sets how rare each n-gram is."""
        if len(corpus) < 2:
            raise StudioError("CIDEr needs the references of at least two photos: with one, every caption scores 0")
        self._log_photos = math.log(len(corpus))
        self._photos_with = Counter(
            gram
            for references in corpus
            for gram in {
                gram for tokens in map(metric_tokens, references) for n in _ORDERS for gram in _grams(tokens, n)
            }
        )

    def score(self, caption: str, references: Sequence[str]) -> float:
        length, vectors = self._weigh(caption)
        total = 0.0
        for their_length, their_vectors in map(self._weigh, references):
            closeness = math.exp(-((length - their_length) ** 2) / (2 * _LENGTH_SIGMA**2))
            for ours, theirs in zip(vectors, their_vectors, strict=True):
                if overlap := sum(min(ours[gram], theirs[gram]) * theirs[gram] for gram in ours if gram in theirs):
                    total += closeness * overlap / (math.hypot(*ours.values()) * math.hypot(*theirs.values()))
        return 10 * total / (len(_ORDERS) * len(references))

    def _weigh(self, caption: str) -> tuple[int, list[dict[Gram, float]]]:
        tokens = metric_tokens(caption)
        vectors = [
            {gram: count * self._rarity(gram) for gram, count in _grams(tokens, order).items()} for order in _ORDERS
        ]
        return len(tokens), vectors

    def _rarity(self, gram: Gram) -> float:
        return self._log_photos - math.log(max(1, self._photos_with[gram]))
