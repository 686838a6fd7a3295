"""Every metric, by name. The learned ones import their models only when they run."""

from collections.abc import Callable, Sequence
from functools import partial

from core.errors import MetricError
from core.metrics.chair import chair_i, chair_s, object_recall
from core.metrics.cider import Cider
from core.metrics.corpus import ORDERS, Corpus
from core.metrics.meteor import meteor
from core.metrics.saved import CRITIQUE, JUDGE, learned_metrics, metric_folder
from core.metrics.scores import Scores
from core.metrics.spice import spice
from core.metrics.standard import QUICK_MEASURES
from core.metrics.trial import Trial
from core.paths import SHIPPED_CHECKPOINTS

type Measure = Callable[[Trial], Scores]
DEFAULT_METRICS = (*(f"bleu-{order}" for order in range(1, ORDERS + 1)), "rouge-l", "cider")
OBJECT_METRICS: dict[str, Measure] = {"chair-s": chair_s, "chair-i": chair_i, "object-recall": object_recall}
TWO_FOLD = "critique-two-fold"
STORED_FREQUENCIES = SHIPPED_CHECKPOINTS / "cider" / "frequencies.npz"


def measures(stored_frequencies: bool = False) -> dict[str, Measure]:
    """With the user's trained metrics, as they are now."""
    of_words: dict[str, Callable[[Corpus], Scores]] = {
        **QUICK_MEASURES,
        "cider": partial(_cider, stored_frequencies),
        "meteor": meteor,
        "spice": spice,
    }
    return {
        **{name: partial(_on_corpus, measure) for name, measure in of_words.items()},
        **OBJECT_METRICS,
        **{name: partial(_judge, name) for name in learned_metrics(JUDGE)},
        **{name: partial(_critique, name) for name in learned_metrics(CRITIQUE)},
        TWO_FOLD: _two_fold,
    }


def is_learned(metric: str) -> bool:
    return metric.startswith((JUDGE, CRITIQUE))


def check_metrics(names: Sequence[str]) -> list[str]:
    chosen, known = list(dict.fromkeys(name.strip().lower() for name in names or DEFAULT_METRICS)), measures()
    if unknown := [name for name in chosen if name not in known]:
        raise MetricError(f"Unknown metric {unknown[0][:40]!r}. Choose from: {', '.join(known)}")
    return chosen


def _on_corpus(measure: Callable[[Corpus], Scores], trial: Trial) -> Scores:
    return measure(trial.corpus)


def _cider(stored: bool, corpus: Corpus) -> Scores:
    return (Cider.load(STORED_FREQUENCIES) if stored else Cider.of_corpus(corpus))(corpus)


def _judge(name: str, trial: Trial) -> Scores:
    from core.judge.judge import Judge

    return Scores.averaged(Judge.named(name)(trial))


def _critique(name: str, trial: Trial) -> Scores:
    from core.critique.critic import criticise, load_critic

    return Scores.averaged(criticise(load_critic(metric_folder(name)), trial))


def _two_fold(trial: Trial) -> Scores:
    from core.training.critique.adapting import two_fold

    return Scores.averaged(two_fold(trial))
