"""How far metrics fall as human captions are spoiled (Cui et al., 2018). A smaller area under the curve is better."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from core.critique.transformations import Neighbours, permuted_words, random_words
from core.datasets import Sample
from core.errors import DatasetError
from core.grammar.tokens import metric_tokens
from core.metrics.trial import Trial
from core.paths import feature_folder
from core.scoring.measures import measures

STRENGTHS = np.linspace(0, 1, 6)

type Curves = dict[str, dict[str, np.ndarray]]
"""By transformation, then by metric: the mean score at each strength, over that of untouched captions."""


def robustness(samples: Sequence[Sample], metrics: Sequence[str], device: str = "auto") -> Curves:
    """Each photo's first caption is spoiled, and the others are its references."""
    samples = [sample for sample in samples if len(sample.captions) > 1]
    if len(samples) < 2:
        raise DatasetError("Robustness needs at least two dev photos, with two captions or more")
    words, dice = [metric_tokens(sample.captions[0]) for sample in samples], random.Random(0)
    references, photos = [sample.captions[1:] for sample in samples], [sample.photo for sample in samples]
    untouched = Trial([*map(" ".join, words)], references, photos, device=device, features=feature_folder())
    neighbours, vocabulary = Neighbours(untouched.photo_vectors()), sorted({word for own in words for word in own})
    spoilers: dict[str, Callable[[int, float], Sequence[str]]] = {
        "Random caption": lambda row, strength: words[neighbours.draw(row, strength, dice)],
        "Word permutation": lambda row, strength: permuted_words(words[row], strength, dice),
        "Random word": lambda row, strength: random_words(words[row], strength, vocabulary, dice),
    }
    known = measures()

    def means(trial: Trial) -> list[float]:
        return [known[metric](trial).per_caption.mean() for metric in metrics]

    curves, whole = {}, np.array(means(untouched))
    for name, spoil in spoilers.items():
        spoiled = ([" ".join(spoil(row, strength)) for row in range(len(words))] for strength in STRENGTHS[1:])
        table = np.array([whole, *(means(replace(untouched, captions=captions)) for captions in spoiled)]) / whole
        curves[name] = dict(zip(metrics, table.T, strict=True))
    return curves


def area(curve: np.ndarray) -> float:
    return float(np.trapezoid(curve, STRENGTHS))


def save_curves(curves: Curves, path: Path) -> None:
    figure = Figure((11, 3.6), dpi=150, layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True)
    for axes, (name, by_metric) in zip(panels, curves.items(), strict=True):
        for metric, curve in by_metric.items():
            axes.plot(STRENGTHS, curve, marker=".", label=metric)
        axes.set(title=name, xlabel="Strength")
    panels[0].set(ylabel="Score, over that of untouched captions", ylim=(0, 1.05))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path)
