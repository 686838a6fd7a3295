import io
import json
import random

import krippendorff
import numpy as np
import pytest
from scipy import stats

from annotations.importing import import_ratings
from annotations.rating_files import Rating
from annotations.report.plots import save_plots
from annotations.report.tables import as_text, paper_table
from tests.studies import make_study, rate_all, report


def test_the_report_matches_a_calculation_by_other_libraries(database):
    dice = np.random.default_rng(0)
    scores = (
        (dice.normal(3, 1, (1, 30, 1)) + dice.normal([[[0.0]], [[0.2]], [[1.0]]], 0.7, (3, 30, 4))).round().clip(1, 5)
    )
    scores[:, :, 1:][dice.random((3, 30, 3)) < 0.3] = np.nan
    given = [(place, score) for place, score in np.ndenumerate(scores) if not np.isnan(score)]
    import_ratings(
        database, "study", [Rating(f"{p}", "text", "abc"[s], f"{r}", "overall", v) for (s, p, r), v in given]
    )
    found = report(database).to_json()

    assert found["ratings"] == len(given)
    assert found["alpha"] == pytest.approx(krippendorff.alpha(scores.reshape(-1, 4).T, level_of_measurement="ordinal"))
    assert [found["systems"][name]["mean"] for name in "abc"] == pytest.approx(np.nanmean(scores, axis=(1, 2)))
    assert all(own["low"] < own["mean"] < own["high"] for own in found["systems"].values())
    by_photo = dict(zip("abc", np.nanmean(scores, axis=2), strict=True))
    for factor, pair in zip((3, 2, 1), found["criteria"]["overall"]["comparisons"], strict=True):
        gaps = (by_photo[pair["better"]] - by_photo[pair["worse"]]).round(9)
        assert pair["difference"] == pytest.approx(gaps.mean())
        assert pair["p_holm"] == pytest.approx(factor * stats.wilcoxon(gaps[gaps != 0]).pvalue)
    assert found["systems"]["c"]["rank"] == 1


def test_a_system_against_itself_gets_p_1(database):
    dice = random.Random(0)
    scores = [dice.randint(1, 5) for _ in range(20)]
    import_ratings(
        database, "study", [Rating(f"{p}", "x", s, "ann", "overall", v) for p, v in enumerate(scores) for s in "ab"]
    )
    result = report(database).criteria["overall"]
    assert [(pair.p_holm, pair.difference) for pair in result.comparisons] == [(1, 0)]
    assert (result.alpha, [own.rank for own in result.systems.values()]) == (None, [1, 1])


def test_the_most_disputed_item_comes_first_and_raters_are_timed(database):
    token = make_study(database)
    rate_all(database, token, "ann", lambda item: [5])
    rate_all(database, token, "bob", lambda item: [{"Word1by0": 1, "Word2by1": 4}.get(item["captions"][0], 5)])
    found = report(database)
    assert [(item.image, item.systems, item.scores) for item in found.criteria["overall"].disputed] == [
        ("1.jpg", ["system-0"], [1, 5]),
        ("2.jpg", ["system-1"], [4, 5]),
    ]
    assert [(rater.name, rater.items, rater.median_seconds) for rater in found.raters] == [("ann", 6, 2), ("bob", 6, 2)]
    assert (found.progress.complete_items, found.progress.wanted) == (6, 12)


@pytest.mark.parametrize("preset", ["precision-recall-fluency", "pairwise", "human-or-machine", "write-english"])
def test_a_study_without_ratings_has_a_report(database, preset):
    make_study(database, preset, systems=0 if "write" in preset else 2)
    found = report(database)
    assert json.loads(json.dumps(found.to_json(), allow_nan=False))["systems"] == {}
    assert "0 of" in as_text(found)


def test_names_stay_text_in_every_markup(database):
    name = r"[a]|<b>_$\x{ & 50%"
    import_ratings(database, "study", [Rating(f"{p}", "x", name, "ann", "overall", p) for p in range(3)])
    found = report(database)
    table = paper_table(found)
    assert r"| \[a\]\|\<b\>\_\$\\x{ \& 50%" in table.render("markdown")
    assert r"{}[a]|\ensuremath{<}b\ensuremath{>}\_\$\textbackslash{}x\{ \& 50\%" in table.render("latex")
    assert "[a]|&lt;b&gt;_$" in table.render("html")
    save_plots(found, file := io.BytesIO())
    assert file.getvalue().startswith(b"\x89PNG")
