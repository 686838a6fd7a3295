"""How well metrics agree with people's judgments."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Literal

import numpy as np
from scipy import stats

from core.datasets.judgments import Judgment
from core.metrics.corpus import Corpus
from core.scoring.evaluation import MEASURES
from core.statistics.intervals import Estimate
from core.statistics.resampling import draws

_RESAMPLES = 200

Variant = Literal["b", "c"]


def agreement(judgments: Sequence[Judgment], metrics: Sequence[str], variant: Variant) -> Mapping[str, Estimate]:
    """Each metric's Kendall tau. CIDEr's frequencies count a photo once for each of its rows, as published ones do."""
    corpus = Corpus.from_text([row.caption for row in judgments], [row.references for row in judgments])
    human = np.array([row.score for row in judgments])
    photos = np.unique([str(row.photo) for row in judgments], return_inverse=True)[1]
    return {name: kendall_tau(MEASURES[name](corpus).per_caption, human, photos, variant) for name in metrics}


def kendall_tau(first: np.ndarray, second: np.ndarray, photos: np.ndarray, variant: Variant) -> Estimate:
    """The interval resamples whole photos."""

    def tau(rows: np.ndarray) -> float:
        return float(stats.kendalltau(first[rows], second[rows], variant=variant).statistic)

    every_row = np.arange(len(photos))
    resamples = (times for (drawn,) in draws(int(photos.max()) + 1) for times in drawn.T.astype(int))
    values = [tau(np.repeat(every_row, times[photos])) for times in islice(resamples, _RESAMPLES)]
    low, high = np.nanpercentile(values, [2.5, 97.5]).tolist()
    return Estimate(tau(every_row), low, high, len(photos))
