"""Systems' scores on several metrics, with intervals, paired tests and a signature."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

import core
from core.errors import MetricError
from core.metrics.bleu import bleu
from core.metrics.cider import Cider
from core.metrics.corpus import ORDERS, Corpus
from core.metrics.meteor import meteor
from core.metrics.rouge import rouge_l
from core.metrics.scene_graph import scene_graph
from core.metrics.scores import Scores
from core.paths import SHIPPED_CHECKPOINTS
from core.scoring.pairing import Pairing
from core.statistics.resampling import RESAMPLES, bootstrap_p_value, draws


def _cider(stored: bool, corpus: Corpus) -> Scores:
    return (Cider.load(STORED_FREQUENCIES) if stored else Cider.of_corpus(corpus))(corpus)


MEASURES: dict[str, Callable[[Corpus], Scores]] = {
    **{f"bleu-{order}": partial(bleu, order=order) for order in range(1, ORDERS + 1)},
    "rouge-l": rouge_l,
    "cider": partial(_cider, False),
    "meteor": meteor,
    "scene-graph": scene_graph,
}
METRICS = tuple(MEASURES)
DEFAULT_METRICS = tuple(name for name in METRICS if name not in ("meteor", "scene-graph"))
FEWEST_PHOTOS_FOR_FREQUENCIES = 10
STORED_FREQUENCIES = SHIPPED_CHECKPOINTS / "cider" / "frequencies.npz"


@dataclass(frozen=True)
class Figure:
    score: float
    low: float
    high: float
    p: float | None
    """Against the first system."""
    per_caption: np.ndarray


@dataclass(frozen=True)
class Evaluation:
    pairing: Pairing
    systems: dict[str, dict[str, Figure]]
    """By system, then by metric."""
    signature: str
    failures: list[str]
    """Why a metric has no figures."""

    def to_json(self, per_caption: bool = False) -> dict[str, Any]:
        """The first system's scores stand at the top too."""
        systems = {}
        for name, figures in self.systems.items():
            systems[name] = own = dict[str, Any](
                scores={metric: figure.score for metric, figure in figures.items()},
                intervals={metric: [figure.low, figure.high] for metric, figure in figures.items()},
                p={metric: figure.p for metric, figure in figures.items() if figure.p is not None},
            )
            if per_caption:
                columns = {"image_id": self.pairing.image_ids} | {m: f.per_caption.tolist() for m, f in figures.items()}
                own["captions"] = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        whole = next(iter(systems.values())) | {"signature": self.signature, "unscored": self.pairing.unscored}
        return whole | ({"systems": systems} if len(systems) > 1 else {})


def check_metrics(names: Sequence[str]) -> list[str]:
    chosen = list(dict.fromkeys(name.strip().lower() for name in names or DEFAULT_METRICS))
    if unknown := [name for name in chosen if name not in METRICS]:
        raise MetricError(f"Unknown metric {unknown[0][:40]!r}. Choose from: {', '.join(METRICS)}")
    return chosen


def evaluate(pairing: Pairing, metrics: Sequence[str] = (), stored_frequencies: bool = False) -> Evaluation:
    """A metric that cannot run is named in `failures`, and the others finish."""
    chosen, photos = check_metrics(metrics), len(pairing.references)
    stored = stored_frequencies or photos < FEWEST_PHOTOS_FOR_FREQUENCIES
    measures = MEASURES | {"cider": partial(_cider, stored)}
    scores: dict[tuple[str, str], Scores] = {}
    failures: dict[str, str] = {}
    for system, captions in pairing.systems.items():
        corpus = Corpus.from_text(captions, pairing.references)
        for metric in (metric for metric in chosen if metric not in failures):
            try:
                scores[system, metric] = measures[metric](corpus)
            except MetricError as error:
                failures[metric] = str(error)

    resampled: dict[tuple[str, str], list[np.ndarray]] = {key: [] for key in scores}
    for (drawn,) in draws(photos):
        weights = drawn.T.astype(float)
        for key, own in scores.items():
            resampled[key].append(own.pool(weights @ own.statistics))
    (first,) = islice(pairing.systems, 1)
    systems: dict[str, dict[str, Figure]] = {system: {} for system in pairing.systems}
    for (system, metric), own in scores.items():
        values = np.concatenate(resampled[system, metric])
        gaps = values - np.concatenate(resampled[first, metric])
        p = None if system == first else bootstrap_p_value(own.overall - scores[first, metric].overall, gaps)
        low, high = np.percentile(values, [2.5, 97.5]).tolist()
        systems[system][metric] = Figure(own.overall, low, high, p, own.per_caption)
    return Evaluation(
        pairing, systems, _signature(pairing, stored if "cider" in chosen else None), [*failures.values()]
    )


def _signature(pairing: Pairing, stored: bool | None) -> str:
    counts = sorted(set(map(len, pairing.references)))
    parts = {
        "caption-studio": core.__version__,
        "scale": "pycocoevalcap",
        "photos": len(pairing.references),
        "references": f"{counts[0]}-{counts[-1]}" if len(counts) > 1 else counts[0],
        "tokens": "ptb",
        "cider-frequencies": {True: "stored-coco-flickr8k-train", False: "scored-set", None: None}[stored],
        "resamples": f"{RESAMPLES},seed=0",
    }
    return "|".join(f"{name}:{value}" for name, value in parts.items() if value)
