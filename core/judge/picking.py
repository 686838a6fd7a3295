"""Choose the captions whose ratings would teach a judge most."""

import numpy as np

from core.judge.judge import Judge
from core.metrics.trial import Trial


def worth_rating(judge: Judge, trial: Trial, count: int) -> list[int]:
    """Greedy D-optimal design: each pick is the one that is most in doubt, given those before it."""
    cues = judge.cues(trial)
    score = judge.score(cues).clip(0.02, 0.98)
    terms = judge.terms(cues) * np.sqrt(score * (1 - score), dtype=np.float32)[:, None]
    covariance, doubt = np.eye(terms.shape[1], dtype=np.float32), (terms**2).sum(axis=1)
    picked: list[int] = []
    for _ in range(min(count, len(terms))):
        picked.append(row := int(doubt.argmax()))
        lesson = covariance @ terms[row] / np.sqrt(1 + doubt[row])
        covariance -= np.outer(lesson, lesson)
        doubt -= (terms @ lesson) ** 2
        doubt[row] = -np.inf
    return picked
