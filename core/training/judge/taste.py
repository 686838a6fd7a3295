"""Fit a judge to ratings: ridge regression on what it misses, cross-validated by photo."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
from scipy import stats

from core.errors import MetricError
from core.images import file_digest
from core.judge.cues import MEANING, ORDER, TRAITS
from core.judge.judge import FIRST_CUE, GENERAL, INTERCEPT, Judge
from core.metrics.trial import Trial
from core.paths import cache_folder, replacing
from core.training.outcome import AFTER, BEFORE, Outcome, check_photos, compare

FEWEST_RATINGS, MOST_RATINGS = 30, 200_000
RATERS = "the other raters"
_FOLDS = 5
_WINNING_GAP = 0.25  # on the scale of 0 to 1, what a preference or a marked word is taken to be worth
_CUE_PENALTIES, _MEANING_PENALTIES = (3, 30, 300, 3000), (0.3, 3, 30, 1e6)


@dataclass(frozen=True)
class Opinions:
    trial: Trial
    photo_of_row: np.ndarray
    rows: np.ndarray
    """For each rating, its caption in the trial."""
    values: np.ndarray
    """From 0 to 1."""
    rivals: np.ndarray | None = None
    """In a pairwise study, the other caption. A value of 1 is a win over it."""
    corrections: Sequence[tuple[int, int]] = ()
    """Captions with words marked as wrong, and the same without those words."""


class _Sums(NamedTuple):
    """All that least squares needs of one fold."""

    gram: np.ndarray
    moments: np.ndarray


def check_ratings(count: int) -> None:
    if count < FEWEST_RATINGS:
        raise MetricError(f"Too few ratings to learn from: {count}, and it takes {FEWEST_RATINGS}. Nothing was changed")
    if count > MOST_RATINGS:
        raise MetricError(f"{count:,} ratings are over the limit of {MOST_RATINGS:,}")


def fit_taste(judge: Judge, opinions: Opinions, others: Mapping[str, np.ndarray]) -> tuple[np.ndarray, Outcome]:
    """The taste from all the ratings, and how such a fit does on held-out photos, beside `others`' scores."""
    photos = np.unique(opinions.photo_of_row[opinions.rows], return_inverse=True)[1]
    check_photos(photos.max() + 1)
    if np.ptp(opinions.values) == 0:
        raise MetricError("Every rating is the same, so there is nothing to learn")
    cues = remembered_cues(judge, opinions.trial)
    general, terms = judge.general_score(cues), judge.terms(cues)
    folds, fold_of_row = _folds(opinions, general, terms)
    held_out = np.array([_tuned_ridge(folds[:fold] + folds[fold + 1 :]) for fold in range(_FOLDS)])
    fitted = general + np.einsum("rt,rt->r", terms, held_out[fold_of_row])
    scores = {name: _per_rating(opinions, own) for name, own in {BEFORE: general, AFTER: fitted, **others}.items()}
    scores[RATERS] = _other_raters(opinions)
    measure, agreement = ("Kendall's tau-b", _tau) if opinions.rivals is None else ("Preferences matched", _matched)
    return _tuned_ridge(folds), compare(measure, partial(agreement, opinions.values), scores, photos)


def learn_taste(judge: Judge, opinions: Opinions, cues: np.ndarray) -> np.ndarray:
    """The taste alone, with no test of it."""
    return _tuned_ridge(_folds(opinions, judge.general_score(cues), judge.terms(cues))[0])


def remembered_cues(judge: Judge, trial: Trial) -> np.ndarray:
    """Kept on disk, so that fitting again encodes only the captions that are new."""
    photos = cast(Sequence[Path] | None, trial.photos)
    digests = {photo: file_digest(photo) for photo in set(photos or ())}
    reader = hashlib.sha256(b"".join(judge.weights[name].tobytes() for name in sorted(judge.weights))).hexdigest()
    files = []
    for row, case in enumerate(zip(trial.captions, trial.references, strict=True)):
        key = hashlib.sha256(json.dumps([photos and digests[photos[row]], *case]).encode()).hexdigest()
        files.append(cache_folder() / "cues" / reader[:16] / f"{key}.npy")
    if new := [row for row, file in enumerate(files) if not file.exists()]:
        captions, references = [trial.captions[row] for row in new], [trial.references[row] for row in new]
        unread = replace(trial, captions=captions, references=references, photos=photos and [photos[r] for r in new])
        for row, cues in zip(new, judge.cues(unread), strict=True):
            with replacing(files[row]) as draft:
                np.save(draft, cues)
    return np.array([*map(np.load, files)])


def _per_rating(opinions: Opinions, by_row: np.ndarray) -> np.ndarray:
    return by_row[opinions.rows] - (0 if opinions.rivals is None else by_row[opinions.rivals])


def _folds(opinions: Opinions, general: np.ndarray, terms: np.ndarray) -> tuple[list[_Sums], np.ndarray]:
    """Each fold's sums, and each caption's fold, which is its photo's."""
    fold_of_row = np.random.default_rng(0).permutation(opinions.photo_of_row.max() + 1)[opinions.photo_of_row] % _FOLDS
    return [_sums(opinions, general, terms, fold_of_row == fold) for fold in range(_FOLDS)], fold_of_row


def _sums(opinions: Opinions, general: np.ndarray, terms: np.ndarray, in_fold: np.ndarray) -> _Sums:
    chosen = in_fold[opinions.rows]
    rivals = None if opinions.rivals is None else opinions.rivals[chosen]
    own = replace(opinions, rows=opinions.rows[chosen], rivals=rivals)
    wanted = opinions.values[chosen] if rivals is None else _WINNING_GAP * (2 * opinions.values[chosen] - 1)

    marked, corrected = np.array([pair for pair in opinions.corrections if in_fold[pair[0]]], int).reshape(-1, 2).T
    mended = terms[corrected] - terms[marked]
    # Cutting words out also shortens a sentence and breaks its order, which is not what the rater asked for.
    mended[:, GENERAL] = mended[:, FIRST_CUE + ORDER.start : FIRST_CUE + TRAITS.stop] = 0
    inputs = np.concatenate([_per_rating(own, terms), mended])
    missed = np.append(wanted - _per_rating(own, general), np.full(len(mended), _WINNING_GAP))
    return _Sums((inputs.T @ inputs).astype(float), missed @ inputs)


def _tuned_ridge(folds: Sequence[_Sums]) -> np.ndarray:
    """With the penalties under which each of these folds is best predicted from the rest."""
    whole = _Sums(*(np.sum(parts, axis=0) for parts in zip(*folds, strict=True)))

    def ridge(sums: _Sums, penalties: tuple[float, float]) -> np.ndarray:
        diagonal = np.repeat(penalties, [FIRST_CUE + MEANING.start, MEANING.stop - MEANING.start]).astype(float)
        diagonal[INTERCEPT] = 1e-3
        return np.linalg.solve(sums.gram + np.diag(diagonal), sums.moments)

    def error(penalties: tuple[float, float]) -> float:
        fits = (ridge(_Sums(whole.gram - fold.gram, whole.moments - fold.moments), penalties) for fold in folds)
        return sum(fit @ fold.gram @ fit - 2 * fit @ fold.moments for fit, fold in zip(fits, folds, strict=True))

    return ridge(whole, min(product(_CUE_PENALTIES, _MEANING_PENALTIES), key=error)).astype(np.float32)


def _other_raters(opinions: Opinions) -> np.ndarray:
    """For each rating, the mean of the others on its item, or NaN."""
    totals, counts = (np.bincount(opinions.rows, own)[opinions.rows] for own in (opinions.values, None))
    means = (totals - opinions.values) / np.where(counts > 1, counts - 1, np.nan)
    return (means if opinions.rivals is None else means - 0.5).round(9)


def _tau(ratings: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> float:
    return float(stats.kendalltau(scores[rows], ratings[rows]).statistic) if len(rows) > 1 else np.nan


def _matched(ratings: np.ndarray, gaps: np.ndarray, rows: np.ndarray) -> float:
    """Of the ratings that are no tie. A metric's own tie counts half."""
    rows = rows[ratings[rows] != 0.5]
    return float(np.mean(np.sign(gaps[rows] * (ratings[rows] - 0.5)) + 1) / 2) if len(rows) else np.nan
