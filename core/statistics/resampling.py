"""The bootstrap's draws, the same in every run."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

RESAMPLES = 1000
_SLOW_RESAMPLES = 200
_WEIGHTS_AT_ONCE = 4_000_000


def draws(*sizes: int) -> Iterator[list[np.ndarray]]:
    """For sets of these sizes, how often each member is drawn: [size, resamples], a few resamples at a time."""
    dice = np.random.default_rng(0)
    step = max(1, _WEIGHTS_AT_ONCE // max(sizes))
    for done in range(0, RESAMPLES, step):
        yield [_times_drawn(dice, size, min(step, RESAMPLES - done)) for size in sizes]


def slow_draws(size: int) -> Iterator[np.ndarray]:
    """One resample at a time, and fewer of them, for figures that are slow to compute."""
    return islice((times for (drawn,) in draws(size) for times in drawn.T.astype(int)), _SLOW_RESAMPLES)


def resampled_rows(photos: np.ndarray) -> Iterator[np.ndarray]:
    """The rows of resamples of whole photos, given each row's photo."""
    return (np.repeat(np.arange(len(photos)), times[photos]) for times in slow_draws(int(photos.max()) + 1))


def bootstrap_p_value(difference: float, resampled: np.ndarray) -> float:
    """Two-sided, from the same difference in each resample. Ties count, so a system against itself gets 1."""
    as_extreme = np.abs(resampled - resampled.mean()) >= abs(difference)
    return float((1 + as_extreme.sum()) / (1 + len(resampled)))


def _times_drawn(dice: np.random.Generator, size: int, resamples: int) -> np.ndarray:
    counts = [np.bincount(dice.integers(max(size, 1), size=size), minlength=size) for _ in range(resamples)]
    return np.ascontiguousarray(np.array(counts, np.float32).T)
