"""The frozen parts that heads trained on the same data share: words, their embeddings, and projections of features."""

from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from core.checkpoints import Checkpoint, load_checkpoint
from core.errors import StudioError
from core.models.heads.words import WordVocabulary

BASIS = "basis"
_in_use: WeakValueDictionary[str, Basis] = WeakValueDictionary()


class Basis:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.digest, self._weights = checkpoint.digest, checkpoint.weights
        self.vocabulary = WordVocabulary(checkpoint.settings["words"])
        self.templates: list[str] = checkpoint.settings["templates"]
        self.concepts: list[int] = checkpoint.settings["concepts"]
        """The tokens of the commonest nouns, verbs, adjectives and numbers."""
        self.embeddings, self.word_odds = self._weights["embeddings"], self._weights["word_odds"]
        self.whole_width, self.cell_width = (self._weights[f"{kind}.axes"].shape[1] for kind in ("whole", "cell"))

    def project(self, kind: str, features: np.ndarray) -> np.ndarray:
        """SigLIP's features of a "whole" photo or of a "cell", on their principal axes."""
        return (features - self._weights[f"{kind}.mean"]) @ self._weights[f"{kind}.axes"]


def load_basis(folder: Path) -> Basis:
    checkpoint = load_checkpoint(folder, BASIS)
    return _in_use.setdefault(checkpoint.digest, Basis(checkpoint))


def basis_of(head: Checkpoint) -> Basis:
    folder = head.folder / head.settings["basis"]
    if (basis := load_basis(folder)).digest != head.settings["basis_digest"]:
        raise StudioError(f"{folder} is not the basis that {head.folder} was trained on")
    return basis
