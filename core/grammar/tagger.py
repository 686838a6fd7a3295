"""A part-of-speech tagger for captions: a trigram hidden Markov model (after Brants, 2000).

Taggers made for news misread captions, in which "rides" is a verb and "sink" a noun.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np

from core.checkpoints import load_checkpoint
from core.grammar import TAGGER_MODEL
from core.grammar.tags import TAGS, Template
from core.paths import SHIPPED_CHECKPOINTS
from core.text import bare_words

EDGE = len(TAGS)
"""The tag before a sentence's start and after its end."""
_ENDINGS = ("ing", "ed", "ly", "est", "ful", "ous", "ive", "al", "ic", "y", "s", "")
_RARE = 2
NO_THINGS = frozenset(
    {"front", "top", "side", "middle", "group", "couple", "bunch", "lot", "picture", "photo", "image"}
)
"""Nouns that name nothing in a photo."""


class Tagger:
    def __init__(self, word_counts: Mapping[str, Mapping[str, int]], trigram_counts: np.ndarray) -> None:
        """How often each word had each tag, and how often each three tags followed one another."""
        self._counts = {word: _by_tag(counts) for word, counts in word_counts.items()}
        self._totals = np.sum(list(self._counts.values()), axis=0) + 1
        # A new word is tagged like the rare words that end as it does.
        self._guesses = {kind: np.full(len(TAGS), 0.01) for kind in (*_ENDINGS, "0")}
        for word, counts in self._counts.items():
            if counts.sum() <= _RARE:
                self._guesses[_kind(word)] += counts
        trigrams = trigram_counts.reshape((EDGE + 1,) * 3).astype(float)
        bigrams = trigrams.sum(axis=0) + 0.1
        smoothed = trigrams + 10 * bigrams / bigrams.sum(axis=1, keepdims=True)
        self._transitions = np.log(smoothed / smoothed.sum(axis=2, keepdims=True))

    def tag(self, sentence: str) -> Template:
        """One tag for each word."""
        scores = np.full((EDGE + 1, EDGE + 1), -np.inf)
        scores[EDGE, EDGE] = 0
        choices = []
        for word in bare_words(sentence):
            paths = scores[..., None] + self._transitions
            choices.append(paths.argmax(axis=0))
            scores = paths.max(axis=0) + np.append(np.log(self._evidence(word) / self._totals), -np.inf)
        path = list(divmod(int((scores + self._transitions[..., EDGE]).argmax()), EDGE + 1))
        for choice in reversed(choices):
            path.insert(0, choice[path[0], path[1]])
        return tuple(TAGS[index] for index in path[2:])

    def tag_phrase(self, phrase: str) -> Template:
        """As the name of a thing, where it can be one."""
        *tags, last = self.tag(f"near the {phrase}")[2:]
        word = bare_words(phrase)[-1]
        if tags:
            return (*tags, "NOUN" if last == "VERB" and not word.endswith(("ing", "ed")) else last)
        evidence = self._evidence(word)
        return (last if evidence[TAGS.index(last)] >= 0.1 * evidence.sum() else TAGS[evidence.argmax()],)

    def words_for(self, tag: str) -> list[str]:
        """Words that can be trusted to read as `tag`. More doubt is allowed in the few that it cannot do without."""
        index = TAGS.index(tag)

        def trusted(counts: np.ndarray) -> bool:
            is_staple = counts[index] >= 0.01 * self._totals[index]
            return counts[index] > _RARE and counts[index] >= (0.25 if is_staple else 0.8) * counts.sum()

        return [word for word, counts in self._counts.items() if word.replace("-", "").isalnum() and trusted(counts)]

    def uses(self, word: str) -> int:
        return int(np.sum(self._counts.get(word, 0)))

    def usual_tag(self, word: str) -> str:
        return TAGS[self._evidence(word).argmax()]

    def possible_tags(self, word: str) -> set[str]:
        evidence = self._evidence(word)
        return {tag for tag, count in zip(TAGS, evidence, strict=True) if count >= 0.15 * evidence.sum()}

    def _evidence(self, word: str) -> np.ndarray:
        guess = self._guesses[_kind(word)]
        return self._counts.get(word, 0) + 0.5 * guess / guess.sum()


def _by_tag(counts: Mapping[str, int]) -> np.ndarray:
    return np.array([counts.get(tag, 0) for tag in TAGS])


def _kind(word: str) -> str:
    return "0" if word[:1].isdigit() else next(ending for ending in _ENDINGS if word.endswith(ending))


def noun_phrases(words: Sequence[str], tags: Template) -> list[str]:
    """Each run of nouns, such as "tennis racket"."""
    runs = groupby(zip(words, tags, strict=True), key=lambda pair: pair[1] in ("NOUN", "PROPN"))
    return [" ".join(word for word, _ in run) for is_noun, run in runs if is_noun]


def load_tagger(folder: Path) -> Tagger:
    checkpoint = load_checkpoint(folder, TAGGER_MODEL)
    return Tagger(checkpoint.settings["word_counts"], checkpoint.weights["trigram_counts"])


@cache
def shipped_tagger() -> Tagger:
    return load_tagger(SHIPPED_CHECKPOINTS / TAGGER_MODEL)
