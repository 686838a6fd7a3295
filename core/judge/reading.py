"""What a sentence says, as far as its words and their tags tell."""

from dataclasses import dataclass
from functools import lru_cache

from core.grammar.forms import lemma
from core.grammar.tagger import NO_THINGS, shipped_tagger
from core.grammar.tokens import metric_tokens

NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
COLOURS = ("black", "white", "red", "green", "blue", "yellow", "brown", "orange", "pink", "purple", "grey", "gray")
SEVERAL = 0
"""The count of a plural with no number."""
MAX_WORDS = 256
_COUNTS = {"a": 1, "an": 1} | {word: n for n, name in enumerate(NUMBERS, 1) for word in (name, str(n))}


@dataclass(frozen=True)
class Reading:
    words: tuple[str, ...]
    tags: tuple[str, ...]
    content: tuple[str, ...]
    """Nouns, verbs, adjectives and numbers."""
    nouns: tuple[str, ...]
    counts: dict[str, int]
    """By the noun's lemma."""

    @property
    def text(self) -> str:
        """Without the case and punctuation that differ between systems."""
        return " ".join(self.words)


@lru_cache(maxsize=2**15)
def read_sentence(sentence: str) -> Reading:
    words = tuple(token for token in metric_tokens(sentence) if token[0].isalnum() and " " not in token)[:MAX_WORDS]
    tags = shipped_tagger().tag(" ".join(words))
    tagged = [(word, tag) for word, tag in zip(words, tags, strict=True) if word not in NO_THINGS]
    counts: dict[str, int] = {}
    number = None
    for word, tag, next_tag in zip(words, tags, [*tags, ""][1:], strict=True):
        if word in _COUNTS:
            number = _COUNTS[word]
        elif tag == "NOUN" and next_tag != "NOUN":
            base = lemma(word, tag)
            if word not in NO_THINGS:
                counts.setdefault(base, number or int(base == word and word != "people"))
            number = None
        elif tag not in ("ADJ", "NOUN", "CCONJ"):
            number = None
    content = tuple(word for word, tag in tagged if tag in ("NOUN", "PROPN", "VERB", "ADJ", "NUM"))
    return Reading(words, tags, content, tuple(word for word, tag in tagged if tag in ("NOUN", "PROPN")), counts)
