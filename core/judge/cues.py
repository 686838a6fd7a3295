"""The few numbers that a caption is judged by, from frozen encoders."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from core.encoders import MINILM_WIDTH, WHOLE_ROW
from core.encoders.sentences import minilm_sentences
from core.encoders.words import siglip_words
from core.grammar.forms import plural
from core.grammar.people import PEOPLE
from core.grounding.grounder import shipped_grounder
from core.judge.order import WordOrder
from core.judge.reading import COLOURS, NUMBERS, SEVERAL, Reading, read_sentence
from core.metrics.trial import Trial
from core.runtime import resolve_device

PHOTO, REFERENCES, ORDER, TRAITS = slice(0, 6), slice(6, 14), slice(14, 16), slice(16, 24)
MEANING = slice(TRAITS.stop, TRAITS.stop + MINILM_WIDTH)
"""The columns of the cues. The first two kinds start with the whole sentence's likeness, and are NaN for a missing
photo or missing references."""
_PLAINLY_SEEN = 0.2
_COUNTS_TRIED = 5


class Centres(NamedTuple):
    """Mean vectors. Something that is like everything says little by being like one thing."""

    photo: np.ndarray
    caption: np.ndarray
    sentence: np.ndarray


class CueReader:
    def __init__(self, centres: Centres, order: WordOrder, device: str) -> None:
        self._centres, self._order, self._device = centres, order, resolve_device(device)
        self._meaning: Callable[[Sequence[str]], np.ndarray] = minilm_sentences(self._device)

    def __call__(self, trial: Trial) -> np.ndarray:
        """[captions, cues]."""
        cues = np.full((len(trial.captions), MEANING.stop), np.nan, np.float32)
        for features, rows in trial.by_photo():
            for row in rows:
                caption, references = read_sentence(trial.captions[row]), [*map(read_sentence, trial.references[row])]
                if features is not None:
                    cues[row, PHOTO] = self._against_photo(caption, features)
                if references:
                    cues[row, REFERENCES] = self._against_references(caption, references)
                cues[row, ORDER], cues[row, TRAITS] = self._order.cues(caption.words), _traits(caption)
                cues[row, MEANING] = self._meaning([caption.text])[0] - self._centres.sentence
        return cues

    def _against_photo(self, caption: Reading, features: np.ndarray) -> list[float]:
        words, photo = siglip_words(self._device), features[WHOLE_ROW]
        vector = words.sentence(caption.text)
        nouns = [noun[:30] for noun in caption.nouns]
        seen = (
            shipped_grounder(self._device).likeness(features, nouns).clip(max=_PLAINLY_SEEN) if nouns else np.zeros(1)
        )
        miscounts = [0.0]
        for noun, count in caption.counts.items():
            if count > 1:
                others = [f"{number} {plural(noun[:30])}" for number in NUMBERS[1 : max(count, _COUNTS_TRIED)]]
                likeness = words([f"one {noun[:30]}", *others]) @ photo
                miscounts.append(likeness.max() - likeness[count - 1])
        biases = self._centres.photo @ vector, photo @ self._centres.caption
        return [photo @ vector, *biases, seen.mean(), seen.min(), max(miscounts)]

    def _against_references(self, caption: Reading, references: Sequence[Reading]) -> list[float]:
        vectors = self._meaning([caption.text, *(reference.text for reference in references)])
        likeness, biases = vectors[1:] @ vectors[0], vectors @ self._centres.sentence
        own, theirs = caption.content or ("",), [word for other in references for word in other.content] or [""]
        matches = self._meaning(own) @ self._meaning(theirs).T
        supported = matches.max(axis=1)
        worst = min((match for word, match in zip(own, supported, strict=True) if word in caption.nouns), default=0)
        by_words = supported.mean(), worst, matches.max(axis=0).mean()
        return [
            likeness.mean(),
            likeness.max(),
            biases[0],
            biases[1:].mean(),
            *by_words,
            _miscount(caption, references),
        ]


def _miscount(caption: Reading, references: Sequence[Reading]) -> float:
    """For the worst noun, the share of the references that name it and count it otherwise."""
    shares = [0.0]
    for noun, own in caption.counts.items():
        if theirs := [reference.counts[noun] for reference in references if noun in reference.counts]:
            clashes = [own != other and (1 in (own, other) or SEVERAL not in (own, other)) for other in theirs]
            shares.append(sum(clashes) / len(clashes))
    return max(shares)


def _traits(caption: Reading) -> list[float]:
    """What raters may have a taste for, whether or not it is true."""
    words, tags = caption.words, caption.tags
    kinds = [sum(word in kind for word in words) for kind in (COLOURS, NUMBERS, PEOPLE)]
    return [np.log1p(len(words)), *np.minimum([len(words), *kinds, *map(tags.count, ("ADJ", "NOUN", "VERB"))], 30)]
