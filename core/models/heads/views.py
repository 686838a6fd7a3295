"""From the encoders' features to what a head sees of a photo: one record, with a field for each view."""

from collections.abc import Collection

import numpy as np

from core.encoders import DETR_QUERIES, DETR_WIDTH, MAP_CELLS, PATCH_ROWS, SIGLIP_CELLS, WHOLE_ROW
from core.encoders.photos import PhotoEncoder, detr_views, siglip_patches
from core.images.boxes import SAME_BOX, corners, coverage, distinct_boxes, overlaps
from core.models.heads.basis import Basis

WHOLE, GRID, REGIONS, MAP = "whole", "grid", "regions", "map"
"""SigLIP's pooled vector, which every head has; its patches; those pooled in DETR's boxes; and DETR's ResNet map."""
PATCHES = "patches"
"""The grid, before it is averaged down."""
MAP_REGIONS = "map_regions"
"""That map, pooled in the same boxes."""
BOXES = "boxes"
"""Of the regions: the whole photo, then the surest first. Padding has no area."""
DETECTED = "detected"
"""For each of those boxes, the number of DETR's class and its chance."""
GRID_CELLS, MOST_REGIONS = SIGLIP_CELLS // 2, 36


class Viewer:
    def __init__(self, basis: Basis, views: Collection[str], device: str) -> None:
        self._basis, self._views = basis, views
        self.encoders: list[PhotoEncoder] = [siglip_patches(device)]
        if not {REGIONS, MAP, MAP_REGIONS, DETECTED}.isdisjoint(views):
            self.encoders.append(detr_views(device))
        self.key = " ".join([basis.digest, *sorted(views), *(encoder.network.key for encoder in self.encoders)])

    def __call__(self, *features: np.ndarray) -> np.ndarray:
        """From each of `encoders`' features of one photo, as the cache holds them."""
        siglip, *detr = features
        patches, found = siglip[PATCH_ROWS], {WHOLE: self._basis.project("whole", siglip[WHOLE_ROW])}
        if GRID in self._views:
            found[GRID] = self._basis.project("cell", grid_of(patches))
        if PATCHES in self._views:
            found[PATCHES] = self._basis.project("cell", patches)
        if not {REGIONS, MAP_REGIONS, DETECTED}.isdisjoint(self._views):
            found[BOXES] = boxes = _boxes(detr[0][:DETR_QUERIES])
        if DETECTED in self._views:
            found[DETECTED] = _detected(detr[0][:DETR_QUERIES], boxes)
        if REGIONS in self._views:
            found[REGIONS] = self._basis.project("cell", coverage(boxes, SIGLIP_CELLS) @ patches)
        if MAP in self._views:
            found[MAP] = detr[0][DETR_QUERIES:, :DETR_WIDTH]
        if MAP_REGIONS in self._views:
            found[MAP_REGIONS] = coverage(boxes, MAP_CELLS) @ detr[0][DETR_QUERIES:, :DETR_WIDTH]
        return np.array(tuple(found.values()), [(name, np.float16, own.shape) for name, own in found.items()])


def grid_of(patches: np.ndarray) -> np.ndarray:
    return patches.reshape(GRID_CELLS, 2, GRID_CELLS, 2, -1).mean(axis=(1, 3)).reshape(GRID_CELLS**2, -1)


def _boxes(queries: np.ndarray) -> np.ndarray:
    chance_of_nothing = queries[:, -1]
    detected = corners(queries[np.argsort(chance_of_nothing, kind="stable"), DETR_WIDTH : DETR_WIDTH + 4])
    kept = distinct_boxes(np.vstack([np.float32([0, 0, 1, 1]), detected]))[:MOST_REGIONS]
    return np.pad(kept, ((0, MOST_REGIONS - len(kept)), (0, 0)))


def _detected(queries: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """A box answers for the queries that it suppressed."""
    chances, detected = queries[:, DETR_WIDTH + 4 : -1], corners(queries[:, DETR_WIDTH : DETR_WIDTH + 4])
    sureness = (overlaps(boxes, detected) > SAME_BOX) * chances.max(axis=1)
    return np.column_stack([chances.argmax(axis=1)[sureness.argmax(axis=1)], sureness.max(axis=1)])
