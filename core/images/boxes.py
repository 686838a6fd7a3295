"""Arrays of boxes: a row of left, top, right and bottom for each, as shares of the photo's width and height."""

import numpy as np

SAME_BOX = 0.7
SMALLEST_SIDE = 0.02


def corners(middles_and_sizes: np.ndarray) -> np.ndarray:
    middles, sizes = np.hsplit(middles_and_sizes, 2)
    return np.hstack([middles - sizes / 2, middles + sizes / 2]).clip(0, 1)


def cell_boxes(cells: int) -> np.ndarray:
    """Of a square grid, row by row."""
    row, column = np.divmod(np.arange(cells**2), cells)
    return np.column_stack([column, row, column + 1, row + 1]) / cells


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[first, second]: intersection over union."""
    starts, stops = np.maximum(first[:, None, :2], second[:, :2]), np.minimum(first[:, None, 2:], second[:, 2:])
    shared = (stops - starts).clip(min=0).prod(axis=-1)
    return shared / (_areas(first)[:, None] + _areas(second) - shared).clip(min=1e-12)


def distinct_boxes(boxes: np.ndarray) -> np.ndarray:
    return boxes[unsuppressed(boxes)]


def unsuppressed(boxes: np.ndarray, most_overlap: float = SAME_BOX) -> np.ndarray:
    """Non-maximum suppression, for boxes that come best first: which of them stay."""
    kept = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= SMALLEST_SIDE
    for box, repeats in enumerate(np.triu(overlaps(boxes, boxes) > most_overlap, 1)):
        if kept[box]:
            kept &= ~repeats
    return kept


def coverage(boxes: np.ndarray, cells: int) -> np.ndarray:
    """[boxes, cells x cells]: the share of each box that lies in each cell of a square grid."""
    edges = np.linspace(0, 1, cells + 1, dtype=np.float32)
    across, down = (np.diff(edges.clip(boxes[:, [side]], boxes[:, [side + 2]])) for side in (0, 1))
    return (down[:, :, None] * across[:, None]).reshape(len(boxes), -1) / _areas(boxes)[:, None].clip(min=1e-12)


def _areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
