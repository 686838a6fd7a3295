"""Figures with 95% intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # scipy.stats takes a second to load, so it is left until its first use


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    count: int

    @staticmethod
    def resampled(value: float, resamples: np.ndarray, count: int) -> Estimate:
        low, high = np.nanpercentile(resamples, [2.5, 97.5]).tolist()
        return Estimate(value, low, high, count)

    def __str__(self) -> str:
        return f"{100 * self.value:.1f} ({100 * self.low:.1f} to {100 * self.high:.1f})"


def share(outcomes: Sequence[bool]) -> Estimate:
    """Wilson's interval, which stays honest when nothing or everything succeeds."""
    interval = scipy.stats.binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
    return Estimate(sum(outcomes) / len(outcomes), interval.low, interval.high, len(outcomes))


def ratio(totals: Sequence[float], counts: Sequence[int]) -> Estimate:
    """sum(totals) / sum(counts), from one pair for each photo. The bootstrap resamples whole photos."""
    pairs = np.array([(total, count) for total, count in zip(totals, counts, strict=True) if count], dtype=float)
    random = np.random.default_rng(0)
    resampled = np.array([random.choice(pairs, len(pairs)).sum(axis=0) for _ in range(2000)])
    overall = float(pairs[:, 0].sum() / pairs[:, 1].sum())
    return Estimate.resampled(overall, resampled[:, 0] / resampled[:, 1], sum(counts))


def mean(values: Sequence[float]) -> Estimate:
    """From one value for each photo."""
    return ratio(values, [1] * len(values))
