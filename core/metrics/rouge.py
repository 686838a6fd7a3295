"""ROUGE-L (Lin, 2004), as in pycocoevalcap: the best precision and recall may be of different references."""

import numpy as np
from rapidfuzz.distance import LCSseq

from core.metrics.corpus import Corpus
from core.metrics.scores import Scores

_BETA = 1.2


def rouge_l(corpus: Corpus) -> Scores:
    pairs = zip(corpus.photo_of_reference.tolist(), corpus.references.tokens, strict=True)
    common = np.array([LCSseq.similarity(corpus.captions.tokens[photo], theirs) for photo, theirs in pairs])
    precision = corpus.best_of_references(common) / corpus.captions.lengths.clip(min=1)
    recall = corpus.best_of_references(common / corpus.references.lengths.clip(min=1))
    return Scores.averaged((1 + _BETA**2) * precision * recall / (recall + _BETA**2 * precision).clip(min=1e-12))
