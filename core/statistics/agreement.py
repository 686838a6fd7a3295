"""How far raters agree."""

import numpy as np
import scipy


def ordinal_alpha(units: np.ndarray, values: np.ndarray) -> float | None:
    """Krippendorff's alpha, from a unit's number and a value for each rating. None if nothing can be compared.

    The ordinal distance between two values is the squared difference of their mid-ranks, so this takes linear memory.
    """
    pairable = np.bincount(units)[units] > 1
    units, ranks = units[pairable], scipy.stats.rankdata(values[pairable])
    if not len(ranks) or ranks.min() == ranks.max():
        return None
    sizes = np.bincount(units)[units]
    unit_means = np.bincount(units, ranks)[units] / sizes
    observed = np.mean((ranks - unit_means) ** 2 * sizes / (sizes - 1))
    return float(1 - observed / ranks.var(ddof=1))
