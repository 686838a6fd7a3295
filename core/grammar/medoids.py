"""Templates that stand for many others: k-medoids, by the number of places in which tags differ."""

import random
from collections.abc import Callable, Sequence

import numpy as np

from core.grammar.tags import MAX_TEMPLATE_WORDS, TAGS, Template

NO_TAG = len(TAGS)
_MOST_CLUSTERED = 8000  # the distances take a number for each pair
TAG_NUMBERS = {tag: number for number, tag in enumerate(TAGS)}


def numbered(templates: Sequence[Sequence[str]]) -> np.ndarray:
    """[templates, places], padded with `NO_TAG`."""
    rows = np.full((len(templates), MAX_TEMPLATE_WORDS), NO_TAG)
    for row, tags in zip(rows, templates, strict=True):
        row[: len(tags)] = [TAG_NUMBERS[tag] for tag in tags[:MAX_TEMPLATE_WORDS]]
    return rows


def medoid_templates[Text](captions: Sequence[Text], tag: Callable[[Text], Template], count: int) -> list[Template]:
    """Up to `count`, each the template of one of the captions."""
    from kmedoids import fasterpam

    sample = random.Random(0).sample(captions, min(len(captions), _MOST_CLUSTERED))
    templates = [tags for tags in map(tag, sample) if 0 < len(tags) <= MAX_TEMPLATE_WORDS] or [("NOUN",)]
    if len(distinct := sorted(set(templates))) <= count:
        return distinct
    places = np.eye(NO_TAG + 1, dtype=np.float32)[numbered(templates)].reshape(len(templates), -1)
    medoids = fasterpam(MAX_TEMPLATE_WORDS - places @ places.T, count, random_state=0, n_cpu=1).medoids
    return sorted({templates[number] for number in medoids})
