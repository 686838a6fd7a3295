"""Choose the styled captions worth learning from. Many in the public sets are plain, and some are insults."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from core.datasets.styled import StyledCaption
from core.grammar.people import DISCOURTESY
from core.text import bare_words

_MARKED_ODDS = 3
_SHARE_FOR_ONE_WORD = 0.04


def marked_captions(rows: Sequence[StyledCaption], plain: Sequence[str]) -> list[StyledCaption]:
    """Courteous captions with a word that marks their style. No one such word may stand for much of a style."""
    by_style: dict[str, list[StyledCaption]] = defaultdict(list)
    for row in rows:
        by_style[row.style].append(row)
    shares = {style: _word_shares([row.caption for row in own]) for style, own in by_style.items()}
    shares[""] = _word_shares(plain)
    chosen = []
    for style, own in by_style.items():
        rivals = [theirs for other, theirs in shares.items() if other != style]
        odds = {
            word: share / (max(theirs.get(word, 0) for theirs in rivals) + 1 / max(len(own), 1000))
            for word, share in shares[style].items()
        }
        uses: Counter[str] = Counter()
        for row in own:
            marker = max(bare_words(row.caption), key=odds.__getitem__)
            if odds[marker] >= _MARKED_ODDS and not DISCOURTESY.search(row.caption):
                uses[marker] += 1
                if uses[marker] <= math.ceil(_SHARE_FOR_ONE_WORD * len(own)):
                    marks = tuple(word for word in bare_words(row.caption) if odds[word] >= _MARKED_ODDS)
                    chosen.append(row._replace(marked=row.marked or marks))
    return chosen


def _word_shares(captions: Sequence[str]) -> dict[str, float]:
    counts = Counter(word for caption in captions for word in set(bare_words(caption)))
    return {word: count / len(captions) for word, count in counts.items()}
