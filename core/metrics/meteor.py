"""METEOR 1.5 (Denkowski and Lavie, 2014). pycocoevalcap's Java program aligns words; its counts are pooled here."""

import importlib.resources
from itertools import islice

import numpy as np

from core.errors import MetricError
from core.metrics.corpus import Corpus
from core.metrics.java import run_java
from core.metrics.scores import Scores

_SECONDS_A_CAPTION = 0.1
_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_STAGE_WEIGHTS = np.array([1, 0.6, 0.8, 0.6])  # exact, stem, synonym, paraphrase
# Columns pair the caption's count with the reference's. A stage has a pair for content words, then for function words.
_LENGTHS, _FUNCTION_WORDS, _STAGES, _CHUNKS, _MATCHED = slice(0, 2), slice(2, 4), slice(4, 20), 20, slice(21, 23)


def meteor(corpus: Corpus) -> Scores:
    # Tokens hold no line break and no "|||", so nothing in a caption can shift the lines.
    references = map(" ".join, corpus.references.tokens)
    lines = [
        " ||| ".join(["SCORE", *islice(references, count), " ".join(caption)]) + "\n"
        for caption, count in zip(corpus.captions.tokens, corpus.reference_counts.tolist(), strict=True)
    ]
    try:
        statistics = np.array([line.split() for line in _align(lines)], float).reshape(len(corpus), _MATCHED.stop)
    except ValueError as error:
        raise MetricError("METEOR's program gave an answer that cannot be read") from error
    whole = (statistics[:, _MATCHED] == statistics[:, _LENGTHS]).all(axis=1) & (statistics[:, _CHUNKS] == 1)
    statistics[whole, _CHUNKS] = 0  # a perfect match is not fragmented at all
    return Scores(statistics, _pool)


def _align(lines: list[str]) -> list[str]:
    jar = importlib.resources.files("pycocoevalcap.meteor") / "meteor-1.5.jar"
    arguments = ["-Xmx2G", "-jar", str(jar), "-", "-", "-stdio", "-l", "en", "-norm"]
    return run_java("METEOR", arguments, _SECONDS_A_CAPTION * len(lines), "".join(lines)).splitlines()


def _pool(sums: np.ndarray) -> np.ndarray:
    stages = sums[..., _STAGES].reshape(*sums.shape[:-1], len(_STAGE_WEIGHTS), 2, 2)
    matched = np.einsum("...skw,s,k->...w", stages, _STAGE_WEIGHTS, [_DELTA, 1 - _DELTA])
    function_words = sums[..., _FUNCTION_WORDS]
    lengths = _DELTA * (sums[..., _LENGTHS] - function_words) + (1 - _DELTA) * function_words
    with np.errstate(invalid="ignore", divide="ignore"):
        precision, recall = np.moveaxis(matched / lengths, -1, 0)
        mean = precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall)
        fragmentation = sums[..., _CHUNKS] / sums[..., _MATCHED].mean(axis=-1)
    return np.nan_to_num(mean * (1 - _GAMMA * fragmentation**_BETA))
