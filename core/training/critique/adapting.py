"""Critics for one set of captions: a system's, scored in two folds, or a study's."""

import random
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from core.critique.critic import chances
from core.critique.network import Critic
from core.errors import MetricError
from core.grammar.tokens import metric_tokens
from core.metrics.trial import Trial
from core.runtime import resolve_device
from core.training.critique.objective import EVEN_ODDS, SCHEDULE, Cases, Written, new_critic, train_briefly
from core.training.outcome import AFTER, BEFORE, Outcome, check_photos, compare

_FURTHER_TRAINING = replace(SCHEDULE, epochs=6, batch_size=16, learning_rate=5e-4)
_DRAWS_OF_A_CAPTION = 3


def two_fold(trial: Trial) -> np.ndarray:
    """Each half of the photos is scored by a new critic, which took the other half's captions for machine ones."""
    if not all(trial.references):
        raise MetricError("critique-two-fold needs references")
    check_photos(len(trial.captions))
    photos, candidates = trial.photo_vectors(), [*map(metric_tokens, trial.captions)]
    references = [[*map(metric_tokens, own)] for own in trial.references]
    scores = np.zeros(len(candidates))
    for trained, scored in _halves(len(candidates)):
        cases = Cases(photos[trained], [Written(references[row], [candidates[row]]) for row in trained], EVEN_ODDS)
        critic = train_briefly(new_critic(photos[trained]), cases, SCHEDULE, resolve_device(trial.device))
        theirs, own = [references[row] for row in scored], [candidates[row] for row in scored]
        scores[scored] = chances(critic, photos[scored], theirs, own)
    return scores


def adapt(critic: Critic, photos: np.ndarray, written: Sequence[Written], device: str) -> tuple[Critic, Outcome]:
    """The critic trained further on everything, and how such training does on held-out photos."""
    check_photos(len(written))

    def cases_of(rows: Sequence[int]) -> Cases:
        return Cases(photos[rows], [written[row] for row in rows], EVEN_ODDS)

    def trained_on(rows: Sequence[int]) -> Critic:
        return train_briefly(deepcopy(critic), cases_of(rows), _FURTHER_TRAINING, resolve_device(device))

    gaps: dict[str, list[float]] = {BEFORE: [], AFTER: []}
    owners, dice = [], random.Random(0)
    for trained, scored in _halves(len(written)):
        cases = cases_of(scored)
        drawn = [cases.draw(*caption, dice) for caption in cases.captions * _DRAWS_OF_A_CAPTION]
        numbers, references, humans, rivals = zip(*drawn, strict=True)
        context = cases.photos[list(numbers)], [[reference] for reference in references]
        for name, own in {BEFORE: critic, AFTER: trained_on(trained)}.items():
            gaps[name] += (chances(own, *context, humans) - chances(own, *context, rivals)).tolist()
        owners += [scored[number] for number in numbers]
    wins = {name: np.greater(own, 0).astype(float) for name, own in gaps.items()}
    outcome = compare("Human captions preferred", lambda won, rows: float(won[rows].mean()), wins, np.array(owners))
    return trained_on(list(range(len(written)))) if outcome.gained else critic, outcome


def _halves(count: int) -> list[tuple[list[int], list[int]]]:
    rows = random.Random(0).sample(range(count), count)
    return [(rows[::2], rows[1::2]), (rows[1::2], rows[::2])]
