"""Search by more than the head's own probabilities."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from core.controls import Decoding
from core.models.heads.captioner import HeadCaptioner, searched
from core.models.heads.head import Memory, at, padded
from core.models.heads.stepper import HeadStepper
from core.search import Hypothesis, Step, Stepper
from core.search.rules import Rules

type Rescore = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From each row's photo, its tokens so far and its log-probabilities, to the scores that the search goes by."""


class Rescored:
    def __init__(self, stepper: Stepper, rescore: Rescore) -> None:
        self.end_token, self._stepper, self._rescore = stepper.end_token, stepper, rescore

    def start(self) -> Step:
        log_probs = self._stepper.start().log_probs
        self._photos, self._tokens = np.arange(len(log_probs)), np.zeros((len(log_probs), 0), np.int64)
        return Step(self._rescore(self._photos, self._tokens, log_probs))

    def advance(self, parents: np.ndarray, tokens: np.ndarray) -> Step:
        self._photos, self._tokens = self._photos[parents], np.column_stack([self._tokens[parents], tokens])
        return Step(self._rescore(self._photos, self._tokens, self._stepper.advance(parents, tokens).log_probs))


class RescoringCaptioner(HeadCaptioner):
    """Words still show the probability that the head gave them."""

    def rescore(self, memory: Memory, tokens: Tensor, log_probs: Tensor) -> Tensor:
        """All three have a row for each hypothesis."""
        raise NotImplementedError

    def best(self, memory: Memory, decoding: Decoding, rules: Sequence[Rules]) -> list[Hypothesis]:
        stepper = Rescored(HeadStepper(self.head, memory), partial(self._rescore_arrays, memory))
        best = searched(stepper, decoding, rules)
        tokens = padded([own.tokens for own in best], self.device)[0]
        trace = self.head.unroll(memory, tokens)
        led = (self.led_log_probs(at(trace, row), tokens[row]) or () for row in range(len(best)))
        return [replace(own, token_log_probs=(*row[: len(own.tokens)],)) for own, row in zip(best, led, strict=True)]

    def _rescore_arrays(self, memory: Memory, *arrays: np.ndarray) -> np.ndarray:
        photos, tokens, log_probs = (torch.tensor(own, device=self.device) for own in arrays)
        return self.rescore(at(memory, photos), tokens, log_probs).cpu().numpy()
