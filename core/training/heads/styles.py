"""Styled captions, as the heads with styles learn from them."""

from collections import Counter
from collections.abc import Sequence
from itertools import batched, chain

import numpy as np
from scipy import sparse

from core.datasets.styled import StyledCaption
from core.models.heads.head import FACTUAL
from core.models.heads.words import caption_words
from core.training.heads.material import Material, StyledExample
from core.training.heads.paper import Facts, Survey

BORROWING = "A styled caption without a photo borrows the training photo whose captions are most like it."
_FEWEST_USES, _FEWEST_WORDS = 3, 300
_SCORES_AT_ONCE = 10_000_000


def style_facts(survey: Survey) -> Facts:
    """The styles, and their words that factual captions lack."""
    vocabulary = survey.material.vocabulary
    uses = Counter(chain.from_iterable(caption_words(row.caption) for row in survey.styled))
    new = [(word, times) for word, times in uses.most_common() if not vocabulary.spell(word)]
    return {
        "styles": [*dict.fromkeys(row.style for row in survey.styled), FACTUAL],
        "words": [word for rank, (word, times) in enumerate(new) if times >= _FEWEST_USES or rank < _FEWEST_WORDS],
    }


def styled_examples(rows: Sequence[StyledCaption], styles: Sequence[str], material: Material) -> list[StyledExample]:
    encode = material.vocabulary.encode
    photos = {material.samples[example.photo].photo.name: example.photo for example in material.examples}
    captions = [encode(row.caption) for row in rows]
    borrowed = iter(
        _likest([own for own, row in zip(captions, rows, strict=True) if row.image not in photos], material)
    )
    return [
        StyledExample(
            photos[row.image] if row.image in photos else next(borrowed),
            styles.index(row.style),
            caption,
            frozenset(encode(" ".join(row.marked))),
        )
        for row, caption in zip(rows, captions, strict=True)
    ]


def _likest(captions: Sequence[list[int]], material: Material) -> list[int]:
    """Photos, by the cosine of TF-IDF vectors."""
    words = len(material.vocabulary.words)
    photos = _counts([[*chain(*example.captions)] for example in material.examples], words)
    rarity = np.log(photos.shape[0] / np.maximum((photos > 0).sum(axis=0), 1))
    photos = photos * rarity
    keys = (photos * rarity / np.sqrt(photos.power(2).sum(axis=1)).clip(min=1e-6)[:, None]).T.tocsr()
    groups = batched(captions, max(1, _SCORES_AT_ONCE // photos.shape[0]), strict=False)
    best = chain.from_iterable((_counts(group, words) @ keys).toarray().argmax(axis=1) for group in groups)
    return [material.examples[number].photo for number in best]


def _counts(texts: Sequence[list[int]], words: int) -> sparse.csr_array:
    rows = np.repeat(np.arange(len(texts)), [*map(len, texts)])
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, [*chain(*texts)])), (len(texts), words))
