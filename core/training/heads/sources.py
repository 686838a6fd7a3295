"""What a head learns from. Most take the datasets as they are; a paper may read the job in a way of its own."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from core.datasets import Sample, is_published, read_dataset
from core.errors import DatasetError
from core.images.naming import PhotoIndex
from core.training.job import TrainingJob


@dataclass(frozen=True)
class Sources:
    samples: Sequence[Sample]
    """Those without captions are unpaired photos."""
    dev: Sequence[Sample]
    """For the card."""
    dev_set: Path
    texts: Sequence[str] = ()
    """Without photos."""
    prose: Sequence[str] = ()
    """Examples of how not to write."""
    note: str = ""
    """For the card."""
    stops_early: bool = False
    """Dev captions choose each stage's best epoch."""

    def all_text(self) -> list[str]:
        return [*dict.fromkeys(self.texts), *(caption for sample in self.samples for caption in sample.captions)]


def captioned_photos(job: TrainingJob) -> Sources:
    return Sources(job.samples, job.dev_samples, job.data[0], stops_early=True)


def unpaired_photos(folder: Path, job: TrainingJob) -> tuple[list[Sample], list[Sample]]:
    """Training photos with nothing known of them, and dev photos with their captions.

    Where the job has its own text, any folder of photos will do, and nothing else in it is opened.
    """
    if job.text and not is_published(folder):
        photos, dev = sorted(PhotoIndex([folder]).files.values()), []
    else:
        photos, dev = [own.photo for own in read_dataset(folder, "train")], read_dataset(folder, "dev")
    if not photos:
        raise DatasetError(f"{folder}: has no training photos")
    if job.max_photos and len(photos) > job.max_photos:
        photos = random.Random(job.seed).sample(photos, job.max_photos)
    return [Sample(photo.name, photo, ()) for photo in photos], dev
