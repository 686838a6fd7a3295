"""Tell a caption's style from its words and pairs of words. No model is trained or decoded with it."""

import random
from collections.abc import Sequence

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

from core.datasets.styled import StyledCaption


def style_classifier(styled: Sequence[StyledCaption], factual: Sequence[str]) -> Pipeline:
    rows = [(row.caption, row.style) for row in styled]
    rows += [(caption, "factual") for caption in random.Random(0).sample(factual, len(rows) // 4)]
    return make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2),
        LogisticRegression(C=3, max_iter=300, class_weight="balanced"),
    ).fit(*zip(*rows, strict=True))
