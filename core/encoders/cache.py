"""Features on disk, by encoder and photo content, so that a run resumes and a changed photo is encoded again."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from core.encoders.photos import PhotoEncoder
from core.images import file_digest, load_photo
from core.paths import cache_folder, replacing
from core.progress import Bar


class CachedFeatures:
    """The features of `photos`, in their order. Missing ones are computed now; each is read when asked for."""

    def __init__(self, encoder: PhotoEncoder, photos: Sequence[Path]) -> None:
        folder = cache_folder() / "features" / encoder.network.key
        self._files = [folder / f"{file_digest(photo)}.npy" for photo in photos]
        missing = {file: photo for file, photo in zip(self._files, photos, strict=True) if not file.exists()}
        if missing:
            for file, photo in Bar(missing.items(), desc=f"Encoding with {encoder.network.name}", unit="photo"):
                with replacing(file) as draft:
                    np.save(draft, encoder(load_photo(photo)).astype(np.float16))

    def __getitem__(self, index: int) -> np.ndarray:
        return np.load(self._files[index]).astype(np.float32)
