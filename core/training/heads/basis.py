"""Fit the basis to a training set. It reads the photos and the captions apart, so it learns no pairing."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from core.checkpoints import save_checkpoint
from core.datasets import Sample
from core.encoders import MINILM_WIDTH, PATCH_ROWS, SIGLIP_WIDTH, WHOLE_ROW
from core.encoders.cache import CachedFeatures
from core.encoders.photos import siglip_patches
from core.encoders.sentences import minilm_sentences
from core.errors import DatasetError
from core.grammar.tagger import shipped_tagger
from core.grammar.templates import common_templates
from core.models.heads.basis import BASIS, Basis
from core.models.heads.views import grid_of
from core.models.heads.words import END, RESERVED, WordVocabulary, caption_words


class Widths(NamedTuple):
    meaning: int
    company: int
    """An embedding is a word's meaning, from MiniLM, and the company that it keeps in the captions."""
    whole: int
    cell: int


WIDTHS = {"small": Widths(80, 48, 384, 256), "paper": Widths(MINILM_WIDTH, 128, SIGLIP_WIDTH, SIGLIP_WIDTH)}
_FEWEST_USES, _FEWEST_WORDS, _CONCEPTS = 5, 1000, 1000
_CONTENT = {"NOUN", "VERB", "ADJ", "NUM"}
_NEIGHBOURS_COUNTED = 500
_PHOTOS_READ, _CELLS_OF_A_PHOTO, _CAPTIONS_TAGGED = 3000, 7, 10_000
_EMBEDDING_SPREAD, _RIDGE = 0.5, 0.1


def fit_basis(samples: Sequence[Sample], captions: Sequence[str], size: str, folder: Path, device: str) -> None:
    widths, dice = WIDTHS[size], random.Random(0)
    uses = Counter(chain.from_iterable(map(caption_words, captions)))
    if uses.total() < 1.5 * len(captions) and not "".join(captions).isascii():
        raise DatasetError("A head learns word by word, and these captions have no spaces between their words")
    words = [
        word for rank, (word, times) in enumerate(uses.most_common()) if times >= _FEWEST_USES or rank < _FEWEST_WORDS
    ]
    vocabulary = WordVocabulary(words)
    stream, counts = _stream(captions, vocabulary)

    meanings = minilm_sentences(device)(vocabulary.words) if vocabulary.gap else _topics(stream, counts)
    parts = _whitened(meanings, widths.meaning), _whitened(_company(stream, counts), widths.company)
    weights = {"embeddings": _EMBEDDING_SPREAD * np.hstack(parts), "word_odds": np.log(counts / counts.sum())}
    wholes, cells = _photo_features(dice.sample(samples, min(len(samples), _PHOTOS_READ)), device)
    for kind, features, width in (("whole", wholes, widths.whole), ("cell", cells, widths.cell)):
        weights[f"{kind}.mean"], weights[f"{kind}.axes"] = _principal_axes(features, width)

    tags = map(shipped_tagger().usual_tag, words)
    content = [token for token, tag in enumerate(tags, len(RESERVED)) if tag in _CONTENT]
    templates = common_templates(dice.sample(captions, min(len(captions), _CAPTIONS_TAGGED)))
    settings = {"words": words, "concepts": content[:_CONCEPTS] or [END], "templates": templates}
    save_checkpoint(folder, BASIS, settings, {name: values.astype(np.float32) for name, values in weights.items()})


def own_embeddings(basis: Basis, words: Sequence[str], captions: Sequence[str], device: str) -> np.ndarray:
    """Of more words, by the map that takes the meaning and company of the basis's own words to their embeddings."""
    vocabulary = WordVocabulary([*basis.vocabulary.words[len(RESERVED) :], *words])
    features = np.hstack([minilm_sentences(device)(vocabulary.words), _company(*_stream(captions, vocabulary))])
    known, new = np.split(features - features.mean(axis=0), [len(basis.embeddings)])
    mapping = np.linalg.solve(known.T @ known + _RIDGE * np.eye(known.shape[1]), known.T @ basis.embeddings)
    return (new @ mapping).astype(np.float32)


def _stream(captions: Sequence[str], vocabulary: WordVocabulary) -> tuple[np.ndarray, np.ndarray]:
    """All the tokens in a row, and the uses of each."""
    stream = np.array([END, *(token for caption in captions for token in (*vocabulary.encode(caption), END))])
    return stream, np.bincount(stream, minlength=len(vocabulary.words)) + 1


def _photo_features(samples: Sequence[Sample], device: str) -> tuple[np.ndarray, np.ndarray]:
    features, dice = CachedFeatures(siglip_patches(device), [own.photo for own in samples]), np.random.default_rng(0)
    wholes, cells = [], []
    for own in map(features.__getitem__, range(len(samples))):
        wholes.append(own[WHOLE_ROW].copy())
        cells.append(dice.choice(grid_of(own[PATCH_ROWS]), _CELLS_OF_A_PHOTO, replace=False))
    return np.array(wholes), np.concatenate(cells)


def _company(stream: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """How often each word follows and precedes the commonest ones. MiniLM hardly tells "run" from "runs"."""
    pairs = sparse.coo_array((np.ones(len(stream) - 1), (stream[:-1], stream[1:])), (len(counts),) * 2).tocsr()
    sides = [side[:, :_NEIGHBOURS_COUNTED].toarray() for side in (pairs, pairs.T)]
    shares: np.ndarray = np.hstack(sides) / counts[:, None]
    return np.sqrt(shares)


def _topics(stream: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which of the commonest words each word shares sentences with. It stands in for MiniLM, which has no Japanese."""
    uses = sparse.coo_array((np.ones(len(stream)), (stream, np.cumsum(stream == END))), (len(counts), len(stream)))
    together = (uses.tocsr() @ uses.tocsr()[:_CONCEPTS].T).toarray() + 1e-3
    surprise = np.log(together * together.sum() / together.sum(axis=0) / together.sum(axis=1)[:, None]).clip(min=0)
    return surprise / np.linalg.norm(surprise, axis=1, keepdims=True).clip(min=1e-6)


def _whitened(vectors: np.ndarray, width: int) -> np.ndarray:
    mean, axes = _principal_axes(vectors, width, evenness=1)
    return (vectors - mean) @ axes


def _principal_axes(vectors: np.ndarray, width: int, evenness: float = 0.5) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and axes on which the spread averages 1. With an evenness of 1, it is 1 on each."""
    variances, axes = np.linalg.eigh(np.cov(vectors, rowvar=False))
    variances, axes = variances[::-1][:width], axes[:, ::-1][:, :width]
    variances = variances.clip(min=max(1e-3 * variances[0], 1e-12))  # a small set spans few of the axes
    scales = variances ** (-evenness / 2)
    return vectors.mean(axis=0), axes * scales / np.sqrt(np.mean(variances * scales**2))
