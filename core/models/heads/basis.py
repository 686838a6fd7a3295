"""The frozen parts that heads trained on the same data share: words, their embeddings, and projections of features."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from core.checkpoints import Checkpoint, load_checkpoint
from core.errors import StudioError
from core.models.heads.words import RESERVED, WordVocabulary

BASIS = "basis"
OWN_EMBEDDINGS = "own_embeddings"
"""In a head's checkpoint, of the words that it adds."""


class Basis:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.digest, self._weights = checkpoint.digest, checkpoint.weights
        self.vocabulary = WordVocabulary(checkpoint.settings["words"])
        self.templates: list[str] = checkpoint.settings["templates"]
        self.concepts: list[int] = checkpoint.settings["concepts"]
        """The tokens of the commonest nouns, verbs, adjectives and numbers."""
        self.embeddings, self.word_odds = self._weights["embeddings"], self._weights["word_odds"]
        self.whole_width, self.cell_width = (self._weights[f"{kind}.axes"].shape[1] for kind in ("whole", "cell"))
        self.facts: Mapping[str, Any] = {}
        """What one head found in its data before it was trained, such as `styles`, and `words` of its own."""

    def with_facts(self, facts: Mapping[str, Any], own_embeddings: np.ndarray | None = None) -> Basis:
        own = copy(self)
        if own_embeddings is not None:
            rarest = np.full(len(own_embeddings), self.word_odds[len(RESERVED) :].min())
            words = [*self.vocabulary.words[len(RESERVED) :], *facts["words"]]
            own = self.with_words(
                words, np.vstack([self.embeddings, own_embeddings]), np.append(self.word_odds, rarest)
            )
        own.facts = facts
        return own

    def with_words(self, words: Sequence[str], embeddings: np.ndarray, odds: np.ndarray) -> Basis:
        """The arrays begin with rows for the reserved tokens."""
        own = copy(self)
        own.vocabulary, own.embeddings, own.word_odds = WordVocabulary(words), embeddings, odds
        return own

    def project(self, kind: str, features: np.ndarray) -> np.ndarray:
        """SigLIP's features of a "whole" photo or of a "cell", on their principal axes."""
        return (features - self._weights[f"{kind}.mean"]) @ self._weights[f"{kind}.axes"]


def load_basis(folder: Path) -> Basis:
    return Basis(load_checkpoint(folder, BASIS))


def basis_of(head: Checkpoint) -> Basis:
    shared = _shared_basis((head.folder / head.settings["basis"]).resolve(), head.settings["basis_digest"])
    return shared.with_facts(head.settings, head.weights.get(OWN_EMBEDDINGS))


@lru_cache(maxsize=4)
def _shared_basis(folder: Path, digest: str) -> Basis:
    if (basis := load_basis(folder)).digest != digest:
        raise StudioError(f"{folder} is not the basis that the head was trained on")
    return basis
