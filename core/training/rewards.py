"""What self-critical training earns for its captions."""

from collections.abc import Callable, Sequence

import numpy as np

from core.datasets import Sample
from core.errors import MetricError
from core.metrics.cider import Cider
from core.metrics.corpus import Corpus
from core.metrics.saved import JUDGE, learned_metrics
from core.metrics.standard import QUICK_MEASURES
from core.metrics.trial import Trial
from core.paths import feature_folder

type Reward = Callable[[Sequence[str], Sequence[Sample]], np.ndarray]
"""From captions, and the photo that each is for."""
CIDER = "cider"
_END = " endofcaption"  # counted as a word, or captions learn to stop at "with a"


def check_reward(name: str) -> None:
    if name not in (known := [CIDER, *QUICK_MEASURES, *learned_metrics(JUDGE)]):
        raise MetricError(f"Unknown reward {name[:70]!r}. Choose from: {', '.join(known)}")


def metric_reward(name: str, training: Sequence[Sample], device: str) -> Reward:
    """CIDEr takes its frequencies from `training`."""
    if name.startswith(JUDGE):
        return _judged(name, device)
    measure = Cider.of_references(_references(training)) if name == CIDER else QUICK_MEASURES[name]
    return lambda captions, samples: (
        measure(Corpus.from_text([caption + _END for caption in captions], _references(samples))).per_caption
    )


def _references(samples: Sequence[Sample]) -> list[list[str]]:
    return [[caption + _END for caption in sample.captions] for sample in samples]


def _judged(name: str, device: str) -> Reward:
    from core.judge.judge import Judge

    judge = Judge.named(name)

    def reward(captions: Sequence[str], samples: Sequence[Sample]) -> np.ndarray:
        references, photos = [sample.captions for sample in samples], [sample.photo for sample in samples]
        return judge(Trial(captions, references, photos, device=device, features=feature_folder()))

    return reward
