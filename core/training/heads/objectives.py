"""The objectives that most heads learn by."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.models.heads.critics import GENERATED, PAIRED, UNPAIRED, PairCritic
from core.models.heads.head import STYLE, Head, Lesson, Memory, Trace, at, up_to_end
from core.models.heads.parts import ConceptDetector
from core.training.heads.material import (
    Example,
    Material,
    Pictured,
    StyledExample,
    padded_captions,
    padded_in_style,
)
from core.training.heads.sampling import write_freely
from core.training.objective import Objective
from core.training.rewards import Reward

_DEV_BATCH = 250


@dataclass(frozen=True)
class Classroom:
    training: Material
    dev: Material | None
    reward: Reward
    """What self-critical training earns, and what early stopping goes by."""
    styled: Sequence[StyledExample] = ()
    texts: Sequence[list[int]] = ()
    prose: Sequence[list[int]] = ()


class HeadObjective(Objective):
    def __init__(self, head: Head, room: Classroom) -> None:
        super().__init__()
        self.head, self.room = head, room

    def train_only(self, *parts: nn.Module | nn.Parameter) -> None:
        """For this stage."""
        self.head.requires_grad_(False)
        for part in parts:
            part.requires_grad_()

    def remember(self, batch: Sequence[Pictured]) -> Memory:
        return self.head.remember(self.room.training.views_of(batch))

    def read(self, batch: Sequence[Example]) -> tuple[Memory, Tensor, Tensor]:
        """The photos' memory, their captions' tokens, and which of those are real."""
        return self.remember(batch), *padded_captions(batch, self.head.device, steps=self.head.most_steps)

    def losses(self, trace: Trace, tokens: Tensor, real: Tensor) -> dict[str, Tensor]:
        """Cross-entropy and the head's own penalties, for each word."""
        errors = -self.head.true_log_probs(at(trace, real), tokens[real])
        lesson = Lesson(trace, real, errors.new_zeros(real.shape).masked_scatter(real, -errors))
        terms = {"words": errors.sum(), **self.head.penalties(lesson)}
        return {name: total / len(errors) for name, total in terms.items()}

    def text_losses(self, memory: Memory, tokens: Tensor) -> dict[str, Tensor]:
        """The same, for rows that are padded with the end token."""
        return self.losses(self.head.unroll(memory, tokens), tokens, up_to_end(tokens))

    def dev_score(self) -> float | None:
        if (dev := self.room.dev) is None:
            return None
        texts = []
        for batch in batched(dev.examples, _DEV_BATCH, strict=False):
            texts += dev.texts(write_freely(self.head, self.head.remember(dev.views_of(batch)), len(batch)))
        return float(self.room.reward(texts, dev.samples).mean())


class CrossEntropy(HeadObjective):
    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        memory, tokens, real = self.read(batch)
        return self.losses(self.head.unroll(memory, tokens), tokens, real)


class SideLesson(HeadObjective):
    """Of a part that factual captions do not go through, so they cannot tell when to stop."""

    def dev_score(self) -> None:
        return None

    def read_styled(self, batch: Sequence[StyledExample]) -> tuple[Memory, Tensor, Tensor]:
        styles, tokens, real = padded_in_style(batch, self.head.device)
        return self.remember(batch) | {STYLE: styles}, tokens, real


def classified(odds: Mapping[int, Tensor]) -> Tensor:
    """A critic's cross-entropy, from its odds for the cases of each class."""
    return torch.stack([-own.log_softmax(dim=1)[:, kind].mean() for kind, own in odds.items()]).mean()


def pairing_loss(critic: PairCritic, whole: Tensor, real: Tensor, written: Tensor) -> Tensor:
    """Each photo with its own text, with its neighbour's, and with one that was written for it."""
    critic.train()
    texts = {PAIRED: real, UNPAIRED: real.roll(1, 0), GENERATED: written}
    return classified({kind: critic(whole, own) for kind, own in texts.items()})


class DetectConcepts(Objective):
    """Binary cross-entropy on the words that a photo's captions use."""

    def __init__(self, head: Head, room: Classroom) -> None:
        super().__init__()
        (self.detector,) = (part for part in head.modules() if isinstance(part, ConceptDetector))
        self._material = room.training

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        tokens = self.detector.tokens
        used = self._material.words_used(batch)
        whole = self._material.wholes_of(batch, tokens.device)
        logits, targets = self.detector(whole).float(), used.to(tokens.device)[:, tokens]
        return {"concepts": functional.binary_cross_entropy_with_logits(logits, targets) * len(tokens)}
