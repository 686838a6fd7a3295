"""Find the shapes that captions take."""

from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher

from core.grammar.tagger import shipped_tagger
from core.grammar.tags import Template
from core.text import tidy

_COMMON = 30
_MOST_ALIKE = 0.85


def common_templates(captions: Iterable[str]) -> list[str]:
    """Commonest first, leaving out any that is nearly one before it."""
    counts = Counter(shipped_tagger().tag(tidy(caption)) for caption in captions)
    chosen: list[Template] = []
    for tags, _ in counts.most_common(20 * _COMMON):
        if tags and all(SequenceMatcher(None, tags, other).ratio() <= _MOST_ALIKE for other in chosen):
            chosen.append(tags)
    return [" ".join(tags) for tags in chosen[:_COMMON]]
