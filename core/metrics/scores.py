"""What every metric returns: statistics for each caption, which add up, so that resampling them is cheap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from core.statistics.intervals import Estimate
from core.statistics.resampling import draws


@dataclass(frozen=True)
class Scores:
    statistics: np.ndarray
    """[captions, any number]."""
    pool: Callable[[np.ndarray], np.ndarray]
    """From sums of statistics, along the last axis, to scores."""

    @staticmethod
    def averaged(values: np.ndarray) -> Scores:
        return Scores.pooled(np.stack([values, np.ones(len(values))], axis=1))

    @staticmethod
    def pooled(parts_and_wholes: np.ndarray) -> Scores:
        """One count as a share of another. Of nothing, it is 0."""
        return Scores(parts_and_wholes, _share)

    @property
    def overall(self) -> float:
        return float(self.pool(self.statistics.sum(axis=0)))

    @property
    def per_caption(self) -> np.ndarray:
        return self.pool(self.statistics)

    def estimate(self) -> Estimate:
        return Estimate.resampled(self.overall, resample([self])[0], len(self.statistics))


def _share(sums: np.ndarray) -> np.ndarray:
    parts: np.ndarray = sums[..., 0]
    wholes: np.ndarray = sums[..., 1]
    return parts / wholes.clip(min=1)


def resample(paired: Sequence[Scores]) -> np.ndarray:
    """[scores, resamples]. All are of the same photos, and get the same draws."""
    weights = (drawn.T.astype(float) for (drawn,) in draws(len(paired[0].statistics)))
    return np.hstack([[own.pool(times @ own.statistics) for own in paired] for times in weights])
