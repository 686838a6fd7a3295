"""DenseCap's mean average precision (Johnson et al., 2016): a box counts if both its place and its phrase are right."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from core.box import Box, Region
from core.errors import MetricError
from core.images.boxes import SAME_BOX, overlaps
from core.metrics.corpus import Corpus
from core.metrics.meteor import meteor
from core.statistics.intervals import Estimate
from core.statistics.resampling import slow_draws

OVERLAPS, METEORS = (0.2, 0.3, 0.4, 0.5, 0.6), (0, 0.05, 0.1, 0.15, 0.2, 0.25)
_RECALLS = np.linspace(0, 1, 101)

type Regions = Sequence[Sequence[Region]]
"""For each photo."""


class Truth(NamedTuple):
    box: np.ndarray
    phrases: list[str]


class Match(NamedTuple):
    photo: int
    region: Region
    overlap: float
    """With the nearest true box, or 0 if a surer region took that."""
    references: list[str]


def dense_figures(found: Regions, truths: Regions) -> dict[str, Estimate]:
    """Without Java there is no METEOR, and only the boxes are scored."""
    whole = [[region._replace(box=Box(0, 0, 1, 1)) for region in own] for own in found]
    figures = {"AP of the boxes alone": mean_ap(found, truths, by_phrase=False)}
    try:
        baseline = {"Mean AP of the same phrases in whole-photo boxes": mean_ap(whole, truths)}
    except MetricError:
        return figures
    return {"Mean AP": mean_ap(found, truths)} | baseline | figures


def mean_ap(found: Regions, truths: Regions, by_phrase: bool = True) -> Estimate:
    merged = [*map(_merged, truths)]
    matches = [match for photo, own in enumerate(found) for match in _matches(photo, own, merged[photo])]
    matches.sort(key=lambda match: -match.region.chance)
    shared, photos = np.array([own.overlap for own in matches]), np.array([own.photo for own in matches])
    likeness = np.full(len(matches), float(not by_phrase))
    if by_phrase and (placed := [matches[row] for row in np.flatnonzero(shared >= min(OVERLAPS))]):
        corpus = Corpus.from_text([own.region.phrase for own in placed], [own.references for own in placed])
        likeness[shared >= min(OVERLAPS)] = meteor(corpus).per_caption
    hits = np.array([(shared >= overlap) & (likeness > least) for overlap, least in product(OVERLAPS, METEORS)])

    def weighted(times: np.ndarray) -> float:
        right, tried = (hits * times[photos]).cumsum(axis=1), times[photos].cumsum().clip(min=1)
        wanted = times @ [*map(len, merged)]
        return float(np.mean([_average_precision(own / tried, own / wanted) for own in right]))

    return Estimate.resampled(
        weighted(np.ones(len(found))), np.array([*map(weighted, slow_draws(len(found)))]), len(found)
    )


def _average_precision(precisions: np.ndarray, recalls: np.ndarray) -> float:
    """The mean, over 101 levels of recall, of the best precision at that level or above."""
    best_from = np.append(np.maximum.accumulate(precisions[::-1])[::-1], 0)
    return float(best_from[np.searchsorted(recalls, _RECALLS)].mean())


def _merged(regions: Sequence[Region]) -> list[Truth]:
    """Boxes that are nearly the same become one, with all their phrases. The largest group goes first."""
    boxes, truths = np.array([own.box for own in regions]), []
    alike = (overlaps(boxes, boxes) >= SAME_BOX) | np.eye(len(boxes), dtype=bool)
    while alike.any():
        group = np.flatnonzero(alike[alike.sum(axis=1).argmax()]).tolist()
        truths.append(Truth(boxes[group].mean(axis=0), [regions[member].phrase for member in group]))
        alike[group] = alike[:, group] = False
    return truths


def _matches(photo: int, regions: Sequence[Region], truths: Sequence[Truth]) -> list[Match]:
    boxes, matches, taken = np.array([truth.box for truth in truths]), [], set()
    for region in sorted(regions, key=lambda own: -own.chance):
        (shared,) = overlaps(np.array([region.box]), boxes)
        nearest = int(shared.argmax())
        matches.append(Match(photo, region, 0 if nearest in taken else shared[nearest], truths[nearest].phrases))
        taken |= {nearest} if shared[nearest] else set()
    return matches
