"""Classifier-free guidance (Sanchez et al., 2023): favour what a control makes likelier than it would be without it.

A style spreads its probability over many words, so a search for the likeliest sentence finds the plain one.
"""

from collections.abc import Sequence

import numpy as np

from core.search.steps import Step, Stepper

STRENGTH = 0.5
LARGEST_GAIN = 4.0  # in nats, or a word that is absurd either way could win by being less so


class Contrasted:
    """`stepper` holds the photos, and then each of the `contrasted` ones again without the control."""

    def __init__(self, stepper: Stepper, contrasted: Sequence[bool]) -> None:
        self.end_token = stepper.end_token
        self._stepper, self._has_twin = stepper, np.array(contrasted)

    def start(self) -> Step:
        return self._guided(self._stepper.start())

    def advance(self, parents: np.ndarray, tokens: np.ndarray) -> Step:
        twin_rows = len(self._has_twin) + np.cumsum(self._has_twin) - 1
        self._has_twin = self._has_twin[parents]
        parents = np.append(parents, twin_rows[parents[self._has_twin]])
        return self._guided(self._stepper.advance(parents, np.append(tokens, tokens[self._has_twin])))

    def _guided(self, step: Step) -> Step:
        rows = len(self._has_twin)
        log_probs = step.log_probs[:rows]
        for row, without in zip(np.flatnonzero(self._has_twin), step.log_probs[rows:], strict=True):
            gain = log_probs[row] - np.maximum(without, np.finfo(without.dtype).min)
            log_probs[row] += STRENGTH * np.minimum(gain, LARGEST_GAIN)
            log_probs[row] -= np.log(np.exp(log_probs[row]).sum())
        return Step(log_probs, None if step.attention is None else step.attention[:rows])
