"""Choose training photos when there is not time for all of them."""

import random
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from core.datasets import Sample, read_dataset
from core.datasets.styled import StyledCaption, read_styled
from core.errors import DatasetError
from core.grammar.people import PEOPLE
from core.text import bare_words, some


def mentions_people(sample: Sample) -> bool:
    return not PEOPLE.isdisjoint(bare_words(" ".join(sample.captions)))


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


def check_photos_exist(samples: Sequence[Sample]) -> None:
    if missing := [sample.photo for sample in samples if not sample.photo.is_file()]:
        raise DatasetError(f"{missing[0].parent}: has no photo called {some(photo.name for photo in missing)}")


def training_styles(files: Sequence[Path], folders: Sequence[Path]) -> list[StyledCaption]:
    """Styled captions, less those of photos outside the training splits."""
    if not files:
        return []
    rows = []
    for path in files:
        if not (own := [row for row in read_styled(path) if row.caption]):
            raise DatasetError(f"{path}: holds no styled caption")
        rows += own
    allowed = {None, *(sample.photo.name for folder in folders for sample in read_dataset(folder, "train"))}
    return [row for row in rows if row.image in allowed]
