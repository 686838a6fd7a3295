import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from core.statistics.agreement import ordinal_alpha
from core.statistics.comparisons import bradley_terry, holm, paired_p_value
from core.statistics.crossed import UNKNOWN_RATER, crossed_means


@given(st.lists(st.lists(st.sampled_from([1, 2, 3, 4.5, 9, np.nan]), min_size=3, max_size=3), min_size=2, max_size=12))
def test_alpha_matches_the_krippendorff_package(table):
    scores = np.array(table, float)
    units, raters = np.nonzero(~np.isnan(scores))
    alpha = ordinal_alpha(units, scores[units, raters])
    assume(alpha is not None)
    assert alpha == pytest.approx(krippendorff.alpha(scores.T, level_of_measurement="ordinal"), abs=1e-9)


@pytest.mark.parametrize(
    "gaps", [[1, 1, 1, 1, 1, 1], [2, -1, 1, 0, 3, 2, -2], [0.5, 1.5, -0.2, 0.9, 2.2, 0.1, 1, 3, -4]]
)
def test_the_exact_signed_rank_test_matches_scipy(gaps):
    assert paired_p_value(np.array(gaps)) == pytest.approx(stats.wilcoxon(gaps).pvalue)


def test_holm_steps_down_and_never_reorders():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_bradley_terry_recovers_planted_strengths():
    strengths = np.array([1.0, -0.3, -0.7])
    wins = 1e4 / (1 + np.exp(strengths[None] - strengths[:, None])) * (1 - np.eye(3))
    assert bradley_terry(wins) == pytest.approx(strengths, abs=1e-3)


def _interval(scores, known=True):
    photos, raters = np.indices(scores.shape).reshape(2, -1)
    raters = raters if known else np.full_like(raters, UNKNOWN_RATER)
    return crossed_means(np.zeros_like(photos), photos, raters, scores.ravel(), np.ones(scores.size))[0]


def test_intervals_cover_the_truth_where_ignoring_raters_would_not():
    dice = np.random.default_rng(0)
    studies = [
        dice.normal(0, 0.5, (30, 1)) + dice.normal(0, 0.7, 12) + dice.normal(0, 0.5, (30, 12)) for _ in range(60)
    ]
    covered = {
        known: np.mean([(found := _interval(scores, known)).low < 0 < found.high for scores in studies])
        for known in (True, False)
    }
    assert covered[True] >= 0.9
    assert covered[False] < 0.75
