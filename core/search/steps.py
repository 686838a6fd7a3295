"""What the search asks of a model, and what it gives back."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np


class Step(NamedTuple):
    """A row for each live hypothesis."""

    log_probs: np.ndarray
    """[rows, vocabulary], of the next token. The search may overwrite it."""
    attention: np.ndarray | None = None
    """[rows, height, width]: where the model looks as it chooses that token."""


class Stepper(Protocol):
    """A model at work on a batch of photos. It owns its state: recurrent, cached or none."""

    end_token: int

    def start(self) -> Step:
        """One row for each photo."""

    def advance(self, parents: np.ndarray, tokens: np.ndarray) -> Step:
        """Row i extends the last step's row `parents[i]` with `tokens[i]`. Rows stay grouped by photo, in order."""


@dataclass(frozen=True)
class Hypothesis:
    """The end token counts towards `log_prob` and is left out of the sequences."""

    tokens: tuple[int, ...] = ()
    token_log_probs: tuple[float, ...] = ()
    attention: tuple[np.ndarray, ...] = field(default=(), compare=False)
    log_prob: float = 0.0
    finished: bool = False

    def extended(self, token: int, log_prob: float, attention: np.ndarray | None) -> Hypothesis:
        return Hypothesis(
            (*self.tokens, token),
            (*self.token_log_probs, log_prob),
            () if attention is None else (*self.attention, attention),
            self.log_prob + log_prob,
        )

    def ended(self, log_prob: float) -> Hypothesis:
        return Hypothesis(self.tokens, self.token_log_probs, self.attention, self.log_prob + log_prob, finished=True)

    def score(self, length_penalty: float) -> float:
        return self.log_prob / max(1, len(self.tokens) + self.finished) ** length_penalty
