"""The forms that a word or phrase can take."""

from collections.abc import Sequence
from functools import lru_cache

from core.grammar.tagger import shipped_tagger

INFLECTED = ("NOUN", "VERB")
_SUPPLETIVE = {"person": "people", "people": "person"}


def base_form(phrase: str) -> str:
    head, space, last = phrase.lower().rpartition(" ")
    return head + space + lemma(last, shipped_tagger().tag_phrase(phrase)[-1])


def inflections(phrase: str, tags: Sequence[str] = ()) -> list[str]:
    """The phrase as given, then with its last word in every form. By default a bear is a noun, so never "bore"."""
    from lemminflect import getAllInflections

    head, space, last = phrase.lower().rpartition(" ")
    forms = [last, _SUPPLETIVE.get(last, last)]
    for tag in set(INFLECTED).intersection(tags or shipped_tagger().tag_phrase(phrase)[-1:]):
        known = [form for spellings in getAllInflections(lemma(last, tag), tag).values() for form in spellings]
        forms += known or ([f"{last}s"] if tag == "NOUN" and last.isalpha() and not last.endswith("s") else [])
    return list(dict.fromkeys([phrase, *(head + space + form for form in sorted(forms))]))


@lru_cache(maxsize=2**12)
def plural(noun: str) -> str:
    from lemminflect import getInflection

    return "people" if noun in _SUPPLETIVE else next(iter(getInflection(noun, "NNS")), noun)


@lru_cache(maxsize=2**16)
def lemma(word: str, tag: str) -> str:
    from lemminflect import getLemma

    return next(iter(getLemma(word, tag, lemmatize_oov=False)), word) if tag in INFLECTED else word
