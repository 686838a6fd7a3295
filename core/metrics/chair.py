"""CHAIR (Rohrbach et al., 2018). Naming nothing wins it, so recall goes with it."""

from core.metrics.scores import Scores
from core.metrics.trial import Trial


def chair_s(trial: Trial) -> Scores:
    """The share of captions that name an absent object."""
    return Scores.averaged(trial.object_counts[:, 0] > 0)


def chair_i(trial: Trial) -> Scores:
    """The share of mentions that are of an absent object."""
    return Scores.pooled(trial.object_counts[:, :2])


def object_recall(trial: Trial) -> Scores:
    return Scores.pooled(trial.object_counts[:, 2:])
