"""Means of ratings, with intervals that allow for both the choice of photos and the choice of raters."""

import numpy as np
from scipy import sparse

from core.statistics.intervals import Estimate
from core.statistics.resampling import draws

UNKNOWN_RATER = -1


def crossed_means(
    groups: np.ndarray, photos: np.ndarray, raters: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> dict[int, Estimate]:
    """Each group's weighted mean, with a 95% interval from the pigeonhole bootstrap (Owen, 2007).

    Photos and raters are resampled independently, and a rating counts as often as its photo times its rater was drawn.
    """
    known = raters != UNKNOWN_RATER
    rater_count = len(np.unique(raters[known]))
    raters = np.unique(np.where(known, raters, raters.max() + 1), return_inverse=True)[1]
    photos = np.unique(photos, return_inverse=True)[1]
    photo_count = int(photos.max()) + 1
    members = {int(group): np.flatnonzero(groups == group) for group in np.unique(groups)}
    means = {group: float(np.average(values[own], weights=weights[own])) for group, own in members.items()}

    def by_photo_and_rater(amounts: np.ndarray, own: np.ndarray) -> sparse.csr_array:
        # Rows only for the group's own photos, which may be few of them.
        rows = np.unique(photos[own], return_inverse=True)[1]
        return sparse.csr_array((amounts, (rows, raters[own])), (rows.max() + 1, rater_count + 1), np.float32)

    tables = {
        group: (
            np.unique(photos[own]),
            by_photo_and_rater((values[own] - means[group]) * weights[own], own),
            by_photo_and_rater(weights[own], own),
        )
        for group, own in members.items()
    }
    shifts: dict[int, list[np.ndarray]] = {group: [] for group in members}
    for photo_draws, known_draws in draws(photo_count, rater_count):
        rater_draws = np.vstack([known_draws, np.ones_like(photo_draws[:1])])
        for group, (own_photos, *amounts) in tables.items():
            drawn = photo_draws if len(own_photos) == photo_count else photo_draws[own_photos]
            total, weight = (np.einsum("pr,pr->r", table @ rater_draws, drawn) for table in amounts)
            shifts[group].append(total[weight > 0] / weight[weight > 0])
    bounds = {group: means[group] + np.percentile(np.concatenate(shifts[group]), [2.5, 97.5]) for group in members}
    return {
        group: Estimate(means[group], float(low), float(high), len(members[group]))
        for group, (low, high) in bounds.items()
    }
