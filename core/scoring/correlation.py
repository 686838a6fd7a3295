"""How well metrics agree with people's judgments."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import scipy

from core.datasets.judgments import Judgment
from core.metrics.trial import Trial
from core.paths import feature_folder
from core.scoring.measures import is_learned, measures
from core.statistics.intervals import Estimate
from core.statistics.resampling import resampled_rows

Variant = Literal["b", "c"]


def agreement(
    judgments: Sequence[Judgment], metrics: Sequence[str], variant: Variant, device: str = "auto"
) -> Mapping[str, Estimate]:
    """Each metric's Kendall tau. CIDEr's frequencies count a photo once for each of its rows, as published ones do."""
    places: dict[Judgment, int] = {}
    place_of_row = [places.setdefault(row._replace(score=0), len(places)) for row in judgments]
    every_row, once_each, known = as_trial(judgments, device), as_trial(list(places), device), measures()
    human = np.array([row.score for row in judgments])
    photos = np.unique([str(row.photo) for row in judgments], return_inverse=True)[1]

    def scores(metric: str) -> np.ndarray:
        measure = known[metric]
        return measure(once_each).per_caption[place_of_row] if is_learned(metric) else measure(every_row).per_caption

    return {metric: kendall_tau(scores(metric), human, photos, variant) for metric in metrics}


def as_trial(judgments: Sequence[Judgment], device: str) -> Trial:
    photos, captions, references, _ = zip(*judgments, strict=True)
    return Trial(captions, references, photos, device=device, features=feature_folder())


def kendall_tau(first: np.ndarray, second: np.ndarray, photos: np.ndarray, variant: Variant) -> Estimate:
    """The interval resamples whole photos."""

    def tau(rows: np.ndarray) -> float:
        return float(scipy.stats.kendalltau(first[rows], second[rows], variant=variant).statistic)

    low, high = np.nanpercentile([*map(tau, resampled_rows(photos))], [2.5, 97.5]).tolist()
    return Estimate(tau(np.arange(len(photos))), low, high, len(photos))
