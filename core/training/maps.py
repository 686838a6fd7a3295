"""Teach a map to point at boxes."""

from collections.abc import Sequence

import numpy as np
import torch

from core.box import Box


def box_target(boxes: Sequence[Box], cells: int) -> np.ndarray:
    """[cells x cells], summing to 1: a bump on each box. Large boxes weigh more, as captions are about them."""
    edges = np.linspace(0, 1, cells + 1)

    def bump(low: float, high: float) -> np.ndarray:
        inside = ((edges - low) / max(high - low, 1e-4)).clip(0, 1)
        return np.diff(3 * inside**2 - 2 * inside**3) * max(high - low, 1e-4) ** 0.75

    target = np.sum([np.outer(bump(box.top, box.bottom), bump(box.left, box.right)) for box in boxes], axis=0) + 1e-12
    return (target / target.sum()).ravel().astype(np.float32)


def map_loss(log_maps: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """For each map: KL(target || map), which covers the object, and a term that keeps the map's weight on it."""
    divergence = (torch.xlogy(targets, targets) - targets * log_maps).sum(dim=-1)
    on_target = (4 * targets / targets.amax(dim=-1, keepdim=True)).clamp(1e-6, 1)
    return divergence - (log_maps + on_target.log()).logsumexp(dim=-1)
