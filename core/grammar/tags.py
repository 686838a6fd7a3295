"""Universal Dependencies v2 tags, and templates made of them."""

import re

from core.errors import ControlError

TAG_NAMES = {
    "DET": "determiner",
    "NUM": "number",
    "ADJ": "adjective",
    "NOUN": "noun",
    "PROPN": "name",
    "PRON": "pronoun",
    "AUX": "auxiliary",
    "VERB": "verb",
    "ADV": "adverb",
    "ADP": "preposition",
    "PART": "particle",
    "CCONJ": "conjunction",
    "SCONJ": "subordinator",
    "INTJ": "interjection",
}
TAGS = tuple(TAG_NAMES)
MAX_TEMPLATE_WORDS = 30

type Template = tuple[str, ...]


def check_template_length(words: int) -> None:
    if not 1 <= words <= MAX_TEMPLATE_WORDS:
        raise ControlError(f"A template has from 1 to {MAX_TEMPLATE_WORDS} words, with a tag for each, not {words}")


def parse_template(text: str) -> Template:
    """Tags in any letter case, between spaces, commas or dashes."""
    tags = tuple(re.findall(r"[^\s,;+-]+", text.upper()))
    check_template_length(len(tags))
    for tag in tags:
        if tag not in TAGS:
            cause = f"{tag} marks no word of a caption" if tag in ("PUNCT", "SYM", "X") else f"Unknown tag {tag[:30]!r}"
            raise ControlError(f"{cause}. Choose from: {', '.join(TAGS)}")
    return tags
