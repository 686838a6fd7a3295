"""The three ways to spoil a human caption. A strength runs from 0, unchanged, to 1."""

import math
import random
from collections.abc import Sequence

import numpy as np

_POOL = 256


class Neighbours:
    """For random captions: other photos, by their likeness."""

    def __init__(self, photos: np.ndarray) -> None:
        self._photos = photos

    def draw(self, photo: int, strength: float, dice: random.Random) -> int:
        """One among the nearest `strength` of the others. Of a large set, a random pool stands for the whole."""
        count = len(self._photos)
        pool = (photo + np.array(dice.sample(range(1, count), min(count - 1, _POOL)))) % count
        nearest = pool[np.argsort(-self._photos[pool] @ self._photos[photo], kind="stable")]
        return int(nearest[dice.randrange(math.ceil(strength * len(pool)))]) if strength else photo


def permuted_words(words: Sequence[str], strength: float, dice: random.Random) -> list[str]:
    """Always another sentence, where the words allow one."""
    result = list(words)
    while strength and result == list(words) and len(set(words)) > 1:
        places = _places(words, strength, dice)
        for place, source in zip(places, dice.sample(places, len(places)), strict=True):
            result[place] = words[source]
    return result


def random_words(words: Sequence[str], strength: float, vocabulary: Sequence[str], dice: random.Random) -> list[str]:
    places = _places(words, strength, dice) if strength else []
    return [dice.choice(vocabulary) if place in places else word for place, word in enumerate(words)]


def _places(words: Sequence[str], strength: float, dice: random.Random) -> list[int]:
    return dice.sample(range(len(words)), min(len(words), max(2, round(strength * len(words)))))
