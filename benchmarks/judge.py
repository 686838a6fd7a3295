"""How the judge gains from Flickr8k's expert ratings, on held-out photos, and how long a fit takes."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import cpuinfo
import numpy as np
import typer
from matplotlib.figure import Figure

from core.datasets.judgments import expert_judgments
from core.judge.judge import Judge
from core.metrics.saved import JUDGE
from core.scoring.correlation import as_trial, kendall_tau
from core.training.judge.taste import Opinions, fit_taste, learn_taste, remembered_cues

RATINGS = (30, 100, 300, 1000, 3000, 10_000)
_FOLDS = 5


def main(data: Path, plot: Annotated[Path, typer.Option(help="Where to save the curve.")]) -> None:
    judgments, judge, dice = expert_judgments(data), Judge.named(JUDGE), np.random.default_rng(0)
    pairs = judgments[::3]  # each has three ratings
    photos = np.unique([str(pair.photo) for pair in pairs], return_inverse=True)[1]
    rows, human = np.arange(len(judgments)) // 3, np.array([(row.score - 1) / 3 for row in judgments])
    opinions = Opinions(as_trial(pairs, "auto"), photos, rows, human)
    cues, fold_of_pair = remembered_cues(judge, opinions.trial), dice.permutation(photos.max() + 1)[photos] % _FOLDS

    def held_out_scores(count: int) -> np.ndarray:
        scores = np.zeros(len(pairs))
        for fold in range(_FOLDS):
            seen = dice.choice(np.flatnonzero(fold_of_pair[rows] != fold), count, replace=False)
            taste = learn_taste(judge, replace(opinions, rows=rows[seen], values=human[seen]), cues)
            scores[fold_of_pair == fold] = judge.with_taste(taste, "").score(cues[fold_of_pair == fold])
        return scores

    unfitted = kendall_tau(judge.score(cues)[rows], human, photos[rows], "c")
    curve = [kendall_tau(held_out_scores(count)[rows], human, photos[rows], "c") for count in RATINGS]
    print("| Ratings | Expert tau-c |\n|---|---|")
    for count, figure in zip((0, *RATINGS), (unfitted, *curve), strict=True):
        print(f"| {count:,} | {figure} |")

    figure_of_curve = Figure((6, 3.2), dpi=130, layout="constrained")
    axes = figure_of_curve.subplots()
    values, lows, highs = 100 * np.array([(own.value, own.low, own.high) for own in curve]).T
    axes.fill_between(RATINGS, lows, highs, color="#c2410c", alpha=0.15, linewidth=0)
    axes.plot(RATINGS, values, color="#c2410c", marker="o", label="Fitted, on held-out photos (95% interval)")
    axes.axhline(100 * unfitted.value, color="#78716c", linestyle="--", label="As shipped")
    axes.set(xscale="log", xlabel="Ratings fitted on", ylabel="Expert tau-c, x100")
    axes.set_title("Fitted on the test judgments: not comparable with published figures", size=10)
    axes.legend(frameon=False, loc="lower right")
    figure_of_curve.savefig(plot)

    thousand = Opinions(as_trial(pairs[:1000], "auto"), photos[:1000], np.arange(1000), human[:3000:3])
    started = time.perf_counter()
    fit_taste(judge, thousand, {})
    seconds = time.perf_counter() - started
    print(f"\n{cpuinfo.get_cpu_info()['brand_raw']}: fitting and testing on 1,000 ratings took {seconds:.1f} s")


if __name__ == "__main__":
    typer.run(main)
