"""CIDEr-D (Vedantam et al., 2015), on pycocoevalcap's scale. Tables for people multiply it by 100."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np

from core.errors import StudioError
from core.metrics.corpus import ORDERS, Corpus, Grams, look_up, paired
from core.metrics.scores import Scores

_LENGTH_SIGMA = 6
_PHOTOS_AT_ONCE = 1000


@dataclass(frozen=True)
class Cider:
    """Holds a table of document frequencies. An n-gram of one photo weighs as an unseen one, so none is kept."""

    photos: int
    grams: np.ndarray
    """In order."""
    photos_with: np.ndarray

    @staticmethod
    def of_references(references: Sequence[Sequence[str]]) -> Cider:
        return Cider.of_corpus(Corpus.from_text([""] * len(references), references))

    @staticmethod
    def of_corpus(corpus: Corpus) -> Cider:
        if len(corpus) < 2:
            raise StudioError("CIDEr needs the references of at least two photos: with one, every caption scores 0")
        once_a_photo = []
        for _, theirs, _, _ in corpus.overlaps:
            keys = paired(theirs.gram, corpus.photo_of_reference[theirs.sentence])
            once_a_photo.append(theirs.gram[np.unique(keys, return_index=True)[1]])
        grams, photos_with = np.unique(np.concatenate(once_a_photo), return_counts=True)
        return Cider(len(corpus), grams[photos_with > 1], photos_with[photos_with > 1])

    @staticmethod
    def load(path: Path) -> Cider:
        with np.load(path) as stored:
            return Cider(int(stored["photos"]), stored["grams"], stored["photos_with"])

    def save(self, path: Path) -> None:
        np.savez_compressed(path, photos=self.photos, grams=self.grams, photos_with=self.photos_with)

    def score(self, caption: str, references: Sequence[str]) -> float:
        return self(Corpus.from_text([caption], [references])).overall

    def __call__(self, corpus: Corpus) -> Scores:
        photo, count = corpus.photo_of_reference, len(corpus.photo_of_reference)
        likeness = np.zeros(count)
        for own, theirs, shared, partners in corpus.overlaps:
            own_weights, their_weights = self._weights(own), self._weights(theirs)
            clipped = np.minimum(own_weights[partners], their_weights[shared]) * their_weights[shared]
            norms = np.bincount(own.sentence, own_weights**2, len(corpus))[photo]
            norms = np.sqrt(norms * np.bincount(theirs.sentence, their_weights**2, count))
            likeness += np.bincount(theirs.sentence[shared], clipped, count) / np.where(norms > 0, norms, 1)
        gaps = corpus.captions.lengths[photo] - corpus.references.lengths
        likeness *= np.exp(-(gaps**2) / (2 * _LENGTH_SIGMA**2))
        return Scores.averaged(10 * np.bincount(photo, likeness) / (ORDERS * corpus.reference_counts))

    def _weights(self, grams: Grams) -> np.ndarray:
        photos_with = np.ones(len(grams.gram))
        known, places = look_up(grams.gram, self.grams)
        photos_with[known] = self.photos_with[places]
        return grams.times * np.log(self.photos / photos_with)


def consensus(references: Sequence[Sequence[str]]) -> list[np.ndarray]:
    """For each photo, each caption's CIDEr against the others. One with no others is compared with itself."""
    cider, found = Cider.of_references(references), []
    for photos in batched(references, _PHOTOS_AT_ONCE, strict=False):
        captions = [caption for own in photos for caption in own]
        others = [[*own[:number], *own[number + 1 :]] or own for own in photos for number in range(len(own))]
        found += np.split(cider(Corpus.from_text(captions, others)).per_caption, np.cumsum([*map(len, photos)])[:-1])
    return found
