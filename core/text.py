"""Words, as the rest of the product counts them: runs of characters between spaces."""

import re

_EDGE_PUNCTUATION = re.compile(r"^\W+|(['’]s)?\W*$")  # noqa: RUF001 (a typographic apostrophe)


def bare_words(sentence: str) -> list[str]:
    """One entry for each word of the sentence, in lower case, without outer punctuation or a possessive."""
    return [_EDGE_PUNCTUATION.sub("", word) or word for word in sentence.lower().split()]


def tidy(caption: str) -> str:
    """No final stop and no opening capital, so that the first word is the same token as anywhere else."""
    text = " ".join(caption.replace(" ,", ",").replace(" 's", "'s").split()).rstrip(" .!")
    return text.lower() if text.isupper() or text.istitle() else text[:1].lower() + text[1:]
