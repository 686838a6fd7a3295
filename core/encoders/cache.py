"""Features on disk, by encoder and photo content, so that a run resumes and a changed photo is encoded again."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from core.encoders.photos import PhotoEncoder
from core.images import file_digest, load_photo
from core.paths import feature_folder, replacing
from core.progress import Bar
from core.team import launched_team


def cached_file(encoder: PhotoEncoder, photo: Path, folder: Path) -> Path:
    """Its features are computed now if they are missing."""
    file = folder / encoder.network.key / f"{file_digest(photo)}.npy"
    if not file.exists():
        with replacing(file) as draft:
            np.save(draft, encoder(load_photo(photo)).astype(np.float16))
    return file


def as_cached(features: np.ndarray) -> np.ndarray:
    """Rounded as the cache rounds them, so that a photo gets the same result by either route."""
    return features.astype(np.float16).astype(np.float32)


def read_features(file: Path) -> np.ndarray:
    return np.load(file).astype(np.float32)


class CachedFeatures:
    """The features of `photos`, in their order. Each is read when it is asked for."""

    def __init__(self, encoder: PhotoEncoder, photos: Sequence[Path]) -> None:
        # Each member of a team starts on its own share, and then finds the others' in the cache.
        in_turn = dict.fromkeys([*launched_team().share(photos), *photos])
        steps = Bar(in_turn, desc=f"Encoding with {encoder.network.name}", unit="photo", delay=1)
        files = {photo: cached_file(encoder, photo, feature_folder()) for photo in steps}
        self._files = [files[photo] for photo in photos]

    def __getitem__(self, index: int) -> np.ndarray:
        return read_features(self._files[index])
