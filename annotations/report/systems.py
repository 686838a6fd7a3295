"""How the systems did on one criterion."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from annotations.report.data import Scores, StudyData, matches
from core.statistics.comparisons import bradley_terry, holm, paired_p_value
from core.statistics.crossed import UNKNOWN_RATER, crossed_means


@dataclass(frozen=True)
class SystemResult:
    mean: float
    low: float
    high: float
    ratings: int
    photos: int
    strength: float | None
    """Bradley-Terry, in log-odds. None for a system that shares no photo with another."""
    rank: int | None


@dataclass(frozen=True)
class Comparison:
    better: str
    worse: str
    difference: float
    """The mean over their common photos."""
    photos: int
    p: float
    p_holm: float


class _Outcomes(NamedTuple):
    system: np.ndarray
    rival: np.ndarray
    photo: np.ndarray
    rater: np.ndarray
    value: np.ndarray
    weight: np.ndarray


def compare_systems(
    data: StudyData, scores: Scores, pairwise: bool
) -> tuple[dict[str, SystemResult], list[Comparison]]:
    """Systems come best first. In a pairwise study, a system's mean is its share of wins, with half of each tie."""
    if not len(scores.value):
        return {}, []
    outcomes = _outcomes(data, scores, pairwise)
    means = crossed_means(outcomes.system, outcomes.photo, outcomes.rater, outcomes.value, outcomes.weight)
    members = {system: np.flatnonzero(outcomes.system == system) for system in means}
    by_photo = {system: _photo_means(outcomes, own) for system, own in members.items()}
    wins = np.zeros((len(data.systems),) * 2)
    differences = {}
    for first, second in combinations(means, 2):
        if pairwise:
            met = members[first][outcomes.rival[members[first]] == second]
            gaps = 2 * _photo_means(outcomes, met)[1] - 1
            won, games = outcomes.value[met] @ outcomes.weight[met], outcomes.weight[met].sum()
        else:
            _, mine, theirs = np.intersect1d(by_photo[first][0], by_photo[second][0], True, return_indices=True)
            gaps = by_photo[first][1][mine] - by_photo[second][1][theirs]
            won, games = (np.sign(gaps.round(9)) + 1).sum() / 2, len(gaps)
        if len(gaps):
            differences[data.systems[first], data.systems[second]] = gaps
            wins[first, second], wins[second, first] = won, games - won

    strengths = _strengths(wins)
    results = {}
    for system, mean in sorted(means.items(), key=lambda entry: -entry[1].value):
        strength = strengths.get(system)
        rank = None if strength is None else 1 + sum(other > strength for other in strengths.values())
        figures = (mean.value, mean.low, mean.high, mean.count, len(by_photo[system][0]), strength, rank)
        results[data.systems[system]] = SystemResult(*figures)
    return results, _comparisons(differences)


def _outcomes(data: StudyData, scores: Scores, pairwise: bool) -> _Outcomes:
    item, rater, value, weight = scores.item, scores.rater, scores.value, np.ones(len(scores.value))
    if pairwise:
        # Identical captions tie unseen. Each such pair weighs as much as the average pair has been rated so far.
        ties = np.flatnonzero(data.tied_items)
        unseen: tuple[np.ndarray | float, ...] = (ties, UNKNOWN_RATER, 0.5, len(value) / data.rated_items.sum())
        item, rater, value, weight = (
            np.append(column, np.broadcast_to(added, ties.shape))
            for column, added in zip((item, rater, value, weight), unseen, strict=True)
        )
    row, credit = matches(item, data.credits.item)
    system, rival = data.credits.system[credit], data.credits.rival[credit]
    outcomes = _Outcomes(system, rival, data.photo_of_item[item[row]], rater[row], value[row], weight[row])
    if not pairwise:
        return outcomes
    mirrored = outcomes._replace(system=rival, rival=system, value=1 - outcomes.value)
    return _Outcomes(*map(np.append, outcomes, mirrored, strict=True))


def _photo_means(outcomes: _Outcomes, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    photos, places = np.unique(outcomes.photo[rows], return_inverse=True)
    return photos, np.bincount(places, outcomes.value[rows]) / np.bincount(places)


def _strengths(wins: np.ndarray) -> dict[int, float]:
    played = np.flatnonzero((wins + wins.T).sum(axis=1))
    fitted = bradley_terry(wins[np.ix_(played, played)]) if len(played) else []
    return {int(system): round(strength, 6) for system, strength in zip(played, fitted, strict=True)}


def _comparisons(differences: dict[tuple[str, str], np.ndarray]) -> list[Comparison]:
    p_values = [paired_p_value(gaps) for gaps in differences.values()]
    found = []
    for (names, gaps), p, corrected in zip(differences.items(), p_values, holm(p_values), strict=True):
        better, worse = names if gaps.mean() >= 0 else names[::-1]
        found.append(Comparison(better, worse, abs(float(gaps.mean())), len(gaps), p, corrected))
    return sorted(found, key=lambda comparison: (comparison.p_holm, -comparison.difference))
