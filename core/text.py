"""Words, as the rest of the product counts them: runs of characters between spaces."""

import re
from collections.abc import Iterable

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")
_EDGE_PUNCTUATION = re.compile(r"^\W+|(['’]s)?\W*$")  # noqa: RUF001 (a typographic apostrophe)


def bare_words(sentence: str) -> list[str]:
    """One entry for each word of the sentence, in lower case, without outer punctuation or a possessive."""
    return [_EDGE_PUNCTUATION.sub("", word) or word for word in sentence.lower().split()]


def tidy(caption: str) -> str:
    """No final stop and no opening capital, so that the first word is the same token as anywhere else."""
    text = " ".join(caption.replace(" ,", ",").replace(" 's", "'s").split()).rstrip(" .!")
    return text.lower() if text.isupper() or text.istitle() else text[:1].lower() + text[1:]


def some(names: Iterable[str], shown: int = 3) -> str:
    """The first few, for a message."""
    distinct = list(dict.fromkeys(names))
    rest = f" and {len(distinct) - shown:,} more" if len(distinct) > shown else ""
    return ", ".join(name[:80] for name in distinct[:shown]) + rest


def printable(text: str) -> str:
    """A file's name may hold line breaks or terminal escapes."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)
