"""Systems' scores on several metrics, with intervals, paired tests and a signature."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

import core
from core.checkpoints import load_checkpoint
from core.errors import StudioError
from core.japanese import is_japanese
from core.metrics.saved import metric_folder
from core.metrics.scores import Scores, resample
from core.metrics.trial import Trial
from core.paths import scratch_folder
from core.scoring.measures import TWO_FOLD, check_metrics, is_learned, measures
from core.scoring.pairing import Pairing
from core.statistics.resampling import RESAMPLES, bootstrap_p_value

FEWEST_PHOTOS_FOR_FREQUENCIES = 10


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


def evaluate(
    pairing: Pairing, metrics: Sequence[str] = (), stored_frequencies: bool = False, device: str = "auto"
) -> Evaluation:
    """A metric that cannot run is named in `failures`, and the others finish."""
    chosen, photos = check_metrics(metrics), len(pairing.references)
    stored = stored_frequencies or photos < FEWEST_PHOTOS_FOR_FREQUENCIES
    known = measures(stored)
    scores: dict[tuple[str, str], Scores] = {}
    failures: dict[str, str] = {}
    passes = len(pairing.systems) * sum(map(is_learned, chosen))
    with scratch_folder() if pairing.photos and passes > 1 else nullcontext() as features:
        for system, captions in pairing.systems.items():
            trial = Trial(captions, pairing.references, pairing.photos, pairing.labelled, device, features)
            for metric in (metric for metric in chosen if metric not in failures):
                try:
                    scores[system, metric] = known[metric](trial)
                except StudioError as error:
                    failures[metric] = str(error)

    resampled = dict(zip(scores, resample([*scores.values()]) if scores else (), strict=True))
    (first,) = islice(pairing.systems, 1)
    systems: dict[str, dict[str, Figure]] = {system: {} for system in pairing.systems}
    for (system, metric), own in scores.items():
        values = resampled[system, metric]
        gaps = values - resampled[first, metric]
        p = None if system == first else bootstrap_p_value(own.overall - scores[first, metric].overall, gaps)
        low, high = np.percentile(values, [2.5, 97.5]).tolist()
        systems[system][metric] = Figure(own.overall, low, high, p, own.per_caption)
    signature = _signature(pairing, list(systems[first]), stored)
    return Evaluation(pairing, systems, signature, list(dict.fromkeys(failures.values())))


def _signature(pairing: Pairing, metrics: Sequence[str], stored: bool) -> str:
    learned = [*filter(is_learned, metrics)]
    texts = chain(*pairing.references, *pairing.systems.values())
    counts = sorted(set(map(len, pairing.references)))
    parts = {
        "caption-studio": core.__version__,
        "scale": "pycocoevalcap",
        "photos": len(pairing.references),
        "references": f"{counts[0]}-{counts[-1]}" if len(counts) > 1 else counts[0],
        "tokens": "mecab-ipadic+ptb" if any(map(is_japanese, texts)) else "ptb",
        "cider-frequencies": "cider" in metrics and ("stored-coco-flickr8k-train" if stored else "scored-set"),
        "learned-metrics-see-photos": learned and ("yes" if pairing.photos else "no"),
        **{name: load_checkpoint(metric_folder(name)).digest[:12] for name in learned if name != TWO_FOLD},
        "resamples": f"{RESAMPLES},seed=0",
    }
    return "|".join(f"{name}:{value}" for name, value in parts.items() if value)
