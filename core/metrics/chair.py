"""CHAIR (Rohrbach et al., 2018). Naming nothing wins it, so recall goes with it."""

import numpy as np

from core.errors import MetricError
from core.metrics.objects import compare_objects, named_objects
from core.metrics.scores import Scores
from core.metrics.trial import Trial


def chair_s(trial: Trial) -> Scores:
    """The share of captions that name an absent object."""
    return Scores.averaged(_counts(trial)[:, 0] > 0)


def chair_i(trial: Trial) -> Scores:
    """The share of mentions that are of an absent object."""
    return Scores.pooled(_counts(trial)[:, :2])


def object_recall(trial: Trial) -> Scores:
    return Scores.pooled(_counts(trial)[:, 2:])


def _counts(trial: Trial) -> np.ndarray:
    """For each caption: mentions of absent objects, mentions, present objects named, and present objects."""
    if trial.labelled is None:
        raise MetricError("CHAIR needs the photos' true objects. Give COCO's instances file, with --instances")
    rows = []
    for caption, sample in zip(trial.captions, trial.labelled, strict=True):
        mentions, (named, present) = named_objects(caption, sample), compare_objects(caption, sample)
        rows.append(
            [sum(label not in present for label in mentions), len(mentions), len(named & present), len(present)]
        )
    return np.array(rows, float)
