"""A dataset's views in one file, which is mapped so that the dataset need not fit in memory."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from core.encoders.cache import CachedFeatures
from core.images import file_digest
from core.models.heads.views import Viewer
from core.paths import cache_folder, replacing
from core.progress import Bar


def stored_views(viewer: Viewer, photos: Sequence[Path]) -> np.ndarray:
    """A record for each photo."""
    key = hashlib.sha256(" ".join([viewer.key, *map(file_digest, photos)]).encode()).hexdigest()
    if not (file := cache_folder() / "views" / f"{key}.npy").exists():
        features = [CachedFeatures(encoder, photos) for encoder in viewer.encoders]
        with replacing(file) as draft, draft.open("wb") as stream:
            for photo in Bar(range(len(photos)), desc="Pooling features", unit="photo", delay=1, leave=False):
                record = viewer(*(own[photo] for own in features))
                if not photo:
                    header = np.lib.format.header_data_from_array_1_0(record) | {"shape": (len(photos),)}
                    np.lib.format.write_array_header_1_0(stream, header)
                stream.write(record.tobytes())
    return np.load(file, mmap_mode="r")
