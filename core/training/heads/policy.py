"""Learn from the head's own captions, by what they earn."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from core.datasets import Sample
from core.models.heads.head import Head, Memory, at, up_to_end
from core.models.heads.parts import by_photo
from core.training.heads.material import Pictured
from core.training.heads.objectives import HeadObjective
from core.training.heads.sampling import tempered, write_freely

SAMPLES_OF_A_PHOTO, SAMPLING_TEMPERATURE = 3, 0.4
"""At 1, a small head's samples trail its greedy caption so far that their rewards are mostly noise."""
GROUP = 5
_LEAST_SPREAD = 0.1


class SelfCritical(HeadObjective):
    """A sample is made likelier by as much as it earns more than the greedy caption (Rennie et al., 2017)."""

    temperature: float = SAMPLING_TEMPERATURE

    def forward(self, batch: Sequence[Pictured]) -> dict[str, Tensor]:
        self.head.eval()  # dropout would be more noise
        samples = [self.room.training.samples[own.photo] for own in batch]
        return {"policy": self.policy_loss(self.remember(batch), samples)}

    def policy_loss(self, memory: Memory, samples: Sequence[Sample]) -> Tensor:
        with torch.no_grad():
            tokens, advantages = self.attempts(memory, samples)
        log_probs = caption_log_probs(self.head, memory, tokens, self.temperature)
        return -(log_probs.new_tensor(advantages).flatten() * log_probs).mean()

    def attempts(self, memory: Memory, samples: Sequence[Sample]) -> tuple[Tensor, np.ndarray]:
        """Rows of tokens, and [photos, attempts] what each earns over its baseline."""
        baselines = self.baselines(memory, len(samples))
        drawn = write_freely(self.head, memory, SAMPLES_OF_A_PHOTO * len(samples), self.temperature)
        both = [
            by_photo(functional.pad(own, (0, self.head.most_steps - own.shape[1])), len(samples))
            for own in (drawn, *baselines)
        ]
        own, theirs = np.hsplit(
            self.earned(memory, torch.cat(both, dim=1).flatten(0, 1), samples), [SAMPLES_OF_A_PHOTO]
        )
        return drawn, own - theirs.mean(axis=1, keepdims=True)

    def baselines(self, memory: Memory, photos: int) -> list[Tensor]:
        """The captions whose mean reward a sample has to beat."""
        return [write_freely(self.head, memory, photos)]

    def earned(self, memory: Memory, tokens: Tensor, samples: Sequence[Sample]) -> np.ndarray:
        """[photos, captions of each]."""
        owners = [sample for sample in samples for _ in range(len(tokens) // len(samples))]
        return self.room.reward(self.room.training.texts(tokens), owners).reshape(len(samples), -1)


class GroupCritical(SelfCritical):
    """The baseline is the mean of a photo's samples (Luo, 2020), and each photo's advantages get the same spread."""

    temperature = 0.7

    def attempts(self, memory: Memory, samples: Sequence[Sample]) -> tuple[Tensor, np.ndarray]:
        drawn = write_freely(self.head, memory, GROUP * len(samples), self.temperature)
        earned = self.earned(memory, drawn, samples)
        return drawn, (earned - earned.mean(axis=1, keepdims=True)) / (
            earned.std(axis=1, keepdims=True) + _LEAST_SPREAD
        )


def caption_log_probs(head: Head, memory: Memory, tokens: Tensor, temperature: float) -> Tensor:
    return word_log_probs(head, memory, tokens, temperature).sum(dim=1)


def word_log_probs(head: Head, memory: Memory, tokens: Tensor, temperature: float) -> Tensor:
    """[rows, steps], and 0 after a row's end."""
    real = up_to_end(tokens)
    log_probs = tempered(head.writable_log_probs(at(head.unroll(memory, tokens), real)), temperature)
    chosen = -functional.nll_loss(log_probs, tokens[real], reduction="none")
    return chosen.new_zeros(real.shape).masked_scatter(real, chosen)
