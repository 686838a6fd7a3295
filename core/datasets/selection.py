"""Choose training photos when there is not time for all of them."""

import random
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from core.datasets import Sample, read_dataset
from core.errors import DatasetError
from core.text import bare_words

_PEOPLE = frozenset({
    "man", "men", "woman", "women", "person", "people", "boy", "boys", "girl", "girls", "child", "children", "kid",
    "kids", "baby", "toddler", "guy", "guys", "lady", "ladies", "player", "players", "skier", "surfer", "skateboarder",
    "snowboarder", "rider", "someone", "crowd",
})  # fmt: skip


def mentions_people(sample: Sample) -> bool:
    return not _PEOPLE.isdisjoint(bare_words(" ".join(sample.captions)))


def training_samples(folders: Sequence[Path], limit: int | None, seed: int) -> list[Sample]:
    """The datasets' training photos, in order, up to `limit`.

    Of a dataset that is cut short, every second photo kept has no people: a model that only sees people invents them.
    """
    chosen: list[Sample] = []
    for folder in folders:
        samples = read_dataset(folder, "train")
        if not samples:
            raise DatasetError(f"{folder}: has no captioned training photos")
        if limit is not None and len(chosen) + len(samples) > limit:
            random.Random(seed).shuffle(samples)
            without = [sample for sample in samples if not mentions_people(sample)]
            alternating = zip_longest(without, filter(mentions_people, samples))
            samples = [sample for pair in alternating for sample in pair if sample][: limit - len(chosen)]
        chosen += samples
    return chosen
