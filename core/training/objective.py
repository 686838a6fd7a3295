"""What the training loop is given: something to minimise, and how long and how fast to go at it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from torch import nn

QUICKER = 5


class Objective(nn.Module):
    """`forward` turns a batch into named losses. Buffers of one number are running figures, and survive a resume."""

    progress = 0.0
    """The share of the schedule that is done, kept up to date by the loop."""

    rounds_frozen_weights = False
    """They are a pretrained model's, which is not saved, so they may stay in bfloat16."""

    def quicker(self) -> Iterable[nn.Parameter]:
        """Those that learn at `QUICKER` times the rate: a critic has to stay ahead of the model that it judges."""
        return ()

    def dev_score(self) -> float | None:
        """Asked after each epoch; higher is better. With a score, the best epoch is kept and training may end early."""
        return None


@dataclass(frozen=True)
class Schedule:
    name: str
    """Tells the stages of one job apart."""
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.01
    warm_up: float = 0.03
    length: Callable[[Any], Any] | None = None
    """Where batches are padded, examples of like length go together."""
    fewest_steps: int = 0
    """A small dataset gets more epochs, to reach this many."""
