"""BLEU (Papineni et al., 2002), with pycocoevalcap's guards against dividing by zero."""

from functools import partial

import numpy as np

from core.metrics.corpus import Corpus
from core.metrics.scores import Scores

_TINY, _SMALL = 1e-15, 1e-9


def bleu(corpus: Corpus, order: int) -> Scores:
    lengths = corpus.captions.lengths
    matches = []
    for own, theirs, shared, partners in corpus.overlaps[:order]:
        allowed = np.zeros_like(own.times)
        np.maximum.at(allowed, partners, theirs.times[shared])
        matches.append(np.bincount(own.sentence, np.minimum(own.times, allowed), len(corpus)))
    totals = [np.maximum(0, lengths - shorter) for shorter in range(order)]
    statistics = np.stack([*matches, *totals, lengths, _closest_lengths(corpus)], axis=1, dtype=float)
    return Scores(statistics, partial(_pool, order))


def _closest_lengths(corpus: Corpus) -> np.ndarray:
    """Of two references that are equally close, the shorter."""
    theirs = corpus.references.lengths
    base = theirs.max() + 1
    distance = np.abs(theirs - corpus.captions.lengths[corpus.photo_of_reference])
    return -corpus.best_of_references(-(distance * base + theirs)) % base


def _pool(order: int, sums: np.ndarray) -> np.ndarray:
    precisions = (sums[..., :order] + _TINY) / (sums[..., order:-2] + _SMALL)
    ratio = (sums[..., -2] + _TINY) / (sums[..., -1] + _SMALL)
    return precisions.prod(axis=-1) ** (1 / order) * np.exp(np.minimum(0, 1 - 1 / ratio))
