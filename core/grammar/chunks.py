"""Find a sentence's noun phrases by its tags."""

import re
from collections.abc import Sequence

_LETTERS = {"DET": "d", "PRON": "d", "NUM": "#", "ADJ": "j", "CCONJ": "&", "NOUN": "n", "PROPN": "n", "ADP": "p"}
# A bare noun between prepositions is part of one, as in "in front of".
_NOUN_PHRASE = re.compile(r"(?!(?<=p)no)d?#*(?:j+&(?=j))?j*n+")


def noun_phrases(words: Sequence[str], tags: Sequence[str]) -> list[slice]:
    """Those that hold no other: "a man in a red hat" has two."""
    letters = "".join("o" if word == "of" else _LETTERS.get(tag, "-") for word, tag in zip(words, tags, strict=True))
    return [slice(*found.span()) for found in _NOUN_PHRASE.finditer(letters)]
