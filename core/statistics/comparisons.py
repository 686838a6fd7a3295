"""Which of several systems is better, and how surely."""

from collections.abc import Sequence

import choix
import numpy as np
import scipy

_PRIOR_WINS = 0.1  # each way between every two systems, or one that never lost would be infinitely strong
_ALL_SIGNS_UP_TO = 13


def paired_p_value(differences: np.ndarray) -> float:
    """Wilcoxon's signed-rank test, two-sided. A system against itself gets 1."""
    rounded = differences.round(9)  # or equal differences of means would not tie
    nonzero = rounded[rounded != 0]
    if len(nonzero) > _ALL_SIGNS_UP_TO:
        return float(scipy.stats.wilcoxon(nonzero).pvalue)
    # SciPy gives the same figure, but takes a second to do it where there are ties.
    ranks = scipy.stats.rankdata(np.abs(nonzero))
    signs = 2 * (np.arange(2 ** len(ranks))[:, None] >> np.arange(len(ranks)) & 1) - 1
    return float(np.mean(np.abs(signs @ ranks) >= abs(np.sign(nonzero) @ ranks)))


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1).tolist()


def bradley_terry(wins: np.ndarray) -> list[float]:
    """Log-strengths with a mean of 0. `wins[a, b]` counts a's wins over b, with half of each tie."""
    return choix.ilsr_pairwise_dense(wins + _PRIOR_WINS * (1 - np.eye(len(wins))), max_iter=10_000).tolist()
