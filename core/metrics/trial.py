"""What a metric is given: captions, and whatever is known of each one's photo."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from core.datasets import Sample
from core.encoders import SIGLIP_WIDTH, WHOLE_ROW
from core.errors import MetricError
from core.metrics.corpus import Corpus
from core.metrics.objects import count_objects
from core.paths import feature_folder
from core.progress import Bar


@dataclass(frozen=True)
class Trial:
    captions: Sequence[str]
    references: Sequence[Sequence[str]]
    photos: Sequence[Path | Image.Image] | None = None
    labelled: Sequence[Sample] | None = None
    """Each photo's true objects."""
    device: str = "auto"
    features: Path | None = None
    """A folder to keep the photos' features in, where they will come up again."""

    @staticmethod
    def of_dataset(samples: Sequence[Sample], device: str) -> Trial:
        """Each photo's first caption, with the others as its references."""
        captions, references = [own.captions[0] for own in samples], [own.captions[1:] for own in samples]
        return Trial(captions, references, [own.photo for own in samples], device=device, features=feature_folder())

    @cached_property
    def corpus(self) -> Corpus:
        if not all(self.references):
            raise MetricError("Only judge and critique score without references. Give some, or choose one of those")
        return Corpus.from_text(self.captions, self.references)

    @cached_property
    def object_counts(self) -> np.ndarray:
        if self.labelled is None:
            raise MetricError("CHAIR needs the photos' true objects. Give COCO's instances file, with --instances")
        return np.array([*map(count_objects, self.captions, self.labelled, strict=True)], float)

    def by_photo(self) -> Iterator[tuple[np.ndarray | None, list[int]]]:
        """Each photo's SigLIP features, with its rows. Without photos, rows go together by their references."""
        from core.encoders.cache import as_cached, cached_file, read_features
        from core.encoders.photos import siglip_patches
        from core.images import load_photo
        from core.runtime import resolve_device

        if self.photos is None and not all(self.references):
            raise MetricError("A learned metric needs the photos, their references or both")
        encode, rows_of = siglip_patches(resolve_device(self.device)), defaultdict(list)
        for row, key in enumerate(self.photos or map(tuple, self.references)):
            rows_of[id(key) if isinstance(key, Image.Image) else key].append(row)
        for rows in Bar(rows_of.values(), desc="Reading captions", unit="photo", leave=False, delay=2):
            photo = self.photos[rows[0]] if self.photos else None
            if self.features and isinstance(photo, Path):
                yield read_features(cached_file(encode, photo, self.features)), rows
            else:
                yield None if photo is None else as_cached(encode(load_photo(photo), remember=True)), rows

    def photo_vectors(self) -> np.ndarray:
        """SigLIP's for each row's whole photo. Zeros, without photos."""
        vectors = np.zeros((len(self.captions), SIGLIP_WIDTH), np.float32)
        for features, rows in self.by_photo():
            vectors[rows] = 0 if features is None else features[WHOLE_ROW]
        return vectors
