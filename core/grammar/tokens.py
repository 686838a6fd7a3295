"""The tokens that caption metrics count: Penn Treebank's, in lower case, less punctuation, as in pycocoevalcap.

Japanese is first split into words.
"""

import re
import unicodedata
from functools import lru_cache

from core.japanese import is_japanese, spaced

_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2026", "''\"\"   ")
_JAPANESE_MARKS = re.compile("[、。・「」『』]")
_CLITIC = re.compile(r"(?<=\w)(n't|'(?:s|re|ve|ll|d|m))\b|(?<=\bcan)(not)\b|(?<=\bgon|\bwan)(na)\b|(?<=\bgot)(ta)\b")
_TOKEN = re.compile(
    r"""
    (?:[a-z]\.){2,}(?![a-z]) | ^[b-z]\.$   # abbreviations keep their stops
    | \b(?:mr|mrs|ms|dr|st|jr|sr|etc|inc|co|corp|ltd|bros|ave|rd|blvd|mt|ft|vs)\.
    | n't\b | '(?:s|re|ve|ll|d|m)\b | 'n'
    | \d+(?:[.,:]\d+)+
    | \w+(?:[-/'&.]\w+)*
    | [^\w\s.,;:?!'"`-]
    """,
    re.VERBOSE,
)


def metric_tokens(caption: str) -> list[str]:
    if is_japanese(caption):
        caption = _JAPANESE_MARKS.sub(" ", spaced(unicodedata.normalize("NFKC", caption)))
    return [token for word in caption.lower().split() for token in _word_tokens(word)]


@lru_cache(maxsize=2**17)
def _word_tokens(word: str) -> tuple[str, ...]:
    spaced = _CLITIC.sub(r" \g<0>", unicodedata.normalize("NFC", word).translate(_TYPOGRAPHY))
    return tuple(_BRACKETS.get(token, token) for token in _TOKEN.findall(spaced))
