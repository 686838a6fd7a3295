"""Scheduled Sampling (Bengio et al., 2015): ever more of the words that a model reads in training are its own."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from core.models.heads.head import Memory, Trace, at
from core.papers.show_tell import SHOW_TELL
from core.training.heads.material import Example
from core.training.heads.objectives import CrossEntropy
from core.training.heads.paper import CAPTIONS
from core.training.heads.sampling import draw

_LAST_TRUE_SHARE, _STEEPNESS = 0.75, 4


def true_share(progress: float) -> float:
    """The inverse sigmoid k / (k + exp(i / k)), with k and the scale of i set by where it should end."""
    return 1 / (1 + (1 / _LAST_TRUE_SHARE - 1) * math.exp(_STEEPNESS * (progress - 1)))


class ScheduledSampling(CrossEntropy):
    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        memory, tokens, real = self.read(batch)
        _, trace = self.mixed_pass(memory, tokens, true_share(self.progress) if self.training else 1)
        return self.losses(trace, tokens, real)

    def mixed_pass(self, memory: Memory, tokens: Tensor, share: float) -> tuple[Tensor, Trace]:
        """A coin for each word. Returns the words that were fed."""

        @torch.no_grad()
        def choose(step: int, trace: Trace) -> Tensor:
            own = (torch.rand(len(tokens), device=tokens.device) >= share).nonzero()[:, 0]
            drawn = draw(self.head.log_probs(at(trace, own)))
            return tokens[:, step].index_copy(0, own, drawn)

        return self.head.roll_out(memory, len(tokens), tokens.shape[1], choose)


SCHEDULED_SAMPLING = replace(
    SHOW_TELL,
    method=f"""\
`show-tell`, trained to cope with its own mistakes. For each word a coin decides whether it next reads the true word or
one that it drew itself. The chance of the true one falls along an inverse sigmoid, to {_LAST_TRUE_SHARE}.""",
    stages=(CAPTIONS._replace(objective=ScheduledSampling),),
)
