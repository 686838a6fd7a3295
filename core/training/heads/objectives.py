"""The objectives that most heads learn by."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from core.datasets import Sample
from core.models.heads.head import STYLE, Head, Lesson, Memory, Trace, at, padded
from core.models.heads.parts import ConceptDetector
from core.models.heads.views import WHOLE
from core.models.heads.words import END
from core.training.heads.material import MOST_STEPS, Example, Material, StyledExample, ended, padded_captions
from core.training.objective import Objective
from core.training.rewards import Reward

_DEV_BATCH = 250
_SAMPLES_OF_A_PHOTO = 3
SAMPLING_TEMPERATURE = 0.4
"""At 1, a small head's samples trail its greedy caption so far that their rewards are mostly noise."""


@dataclass(frozen=True)
class Classroom:
    training: Material
    dev: Material | None
    reward: Reward
    """What self-critical training earns, and what early stopping goes by."""
    styled: Sequence[StyledExample] = ()


class HeadObjective(Objective):
    def __init__(self, head: Head, room: Classroom) -> None:
        super().__init__()
        self.head, self.room = head, room

    def train_only(self, *parts: nn.Module | nn.Parameter) -> None:
        """For this stage."""
        self.head.requires_grad_(False)
        for part in parts:
            part.requires_grad_()

    def read(self, batch: Sequence[Example]) -> tuple[Memory, Tensor, Tensor]:
        """The photos' memory, their captions' tokens, and which of those are real."""
        memory = self.head.remember(self.room.training.views_of(batch))
        return memory, *padded_captions(batch, self.head.device)

    def losses(self, trace: Trace, tokens: Tensor, real: Tensor) -> dict[str, Tensor]:
        """Cross-entropy and the head's own penalties, for each word."""
        errors = -self.head.true_log_probs(at(trace, real), tokens[real])
        lesson = Lesson(trace, real, errors.new_zeros(real.shape).masked_scatter(real, -errors))
        terms = {"words": errors.sum(), **self.head.penalties(lesson)}
        return {name: total / len(errors) for name, total in terms.items()}

    def dev_score(self) -> float | None:
        if (dev := self.room.dev) is None:
            return None
        texts = []
        for batch in batched(dev.examples, _DEV_BATCH, strict=False):
            texts += dev.texts(write_freely(self.head, self.head.remember(dev.views_of(batch)), len(batch), False)[0])
        return float(self.room.reward(texts, dev.samples).mean())


class CrossEntropy(HeadObjective):
    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        memory, tokens, real = self.read(batch)
        return self.losses(self.head.unroll(memory, tokens), tokens, real)


class SelfCritical(HeadObjective):
    """A sample is made likelier by as much as it earns more than the greedy caption (Rennie et al., 2017)."""

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        material = self.room.training
        memory = self.head.eval().remember(material.views_of(batch))  # dropout would be more noise
        samples = [material.samples[example.photo] for example in batch]
        with torch.no_grad():
            greedy, _ = write_freely(self.head, memory, len(batch), sample=False)
        drawn, log_probs = write_freely(self.head, memory, _SAMPLES_OF_A_PHOTO * len(batch), sample=True)
        baseline, earned = (self.earned(memory, tokens, samples) for tokens in (greedy, drawn))
        advantage = torch.tensor(earned - baseline.repeat(_SAMPLES_OF_A_PHOTO), dtype=torch.float32)
        return {"policy": -(advantage.to(log_probs.device) * log_probs).mean()}

    def earned(self, memory: Memory, tokens: Tensor, samples: Sequence[Sample]) -> np.ndarray:
        owners = [sample for sample in samples for _ in range(len(tokens) // len(samples))]
        return self.room.reward(self.room.training.texts(tokens), owners)


class SideLesson(HeadObjective):
    """Of a part that factual captions do not go through, so they cannot tell when to stop."""

    def dev_score(self) -> None:
        return None

    def read_styled(self, batch: Sequence[StyledExample]) -> tuple[Memory, Tensor, Tensor]:
        styles = {STYLE: torch.tensor([example.style for example in batch], device=self.head.device)}
        tokens, real = padded([ended(example.caption) for example in batch], self.head.device)
        return self.head.remember(self.room.training.views_of(batch)) | styles, tokens, real


class DetectConcepts(Objective):
    """Binary cross-entropy on the words that a photo's captions use."""

    def __init__(self, head: Head, room: Classroom) -> None:
        super().__init__()
        (self.detector,) = (part for part in head.modules() if isinstance(part, ConceptDetector))
        self._material = room.training

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        tokens = self.detector.tokens
        used = self._material.words_used(batch)
        whole = torch.tensor(self._material.views[WHOLE][[example.photo for example in batch]], device=tokens.device)
        logits, targets = self.detector(whole.float()).float(), used.to(tokens.device)[:, tokens]
        return {"concepts": functional.binary_cross_entropy_with_logits(logits, targets) * len(tokens)}


def write_freely(head: Head, memory: Memory, rows: int, sample: bool) -> tuple[Tensor, Tensor]:
    """Sampled or greedy tokens, and each row's log-probability up to its end."""
    writing = torch.ones(rows, dtype=torch.bool, device=head.device)
    total = torch.zeros(rows, device=writing.device)

    def choose(_: int, trace: Trace) -> Tensor | None:
        nonlocal writing, total
        if not len(live := writing.nonzero()[:, 0]):
            return None
        log_probs = head.writable_log_probs(at(trace, live))
        # Unless the odds are those that it is drawn by, a bad sample's cheapest cure is to favour the unknown word.
        log_probs = (log_probs / SAMPLING_TEMPERATURE).log_softmax(dim=1) if sample else log_probs
        chosen = draw(log_probs) if sample else log_probs.argmax(dim=1)
        total = total.index_add(0, live, log_probs.gather(1, chosen[:, None])[:, 0])
        tokens = torch.full_like(writing, END, dtype=torch.long).index_copy(0, live, chosen)
        writing = tokens != END
        return tokens

    tokens, _ = head.roll_out(memory, rows, MOST_STEPS, choose)
    return tokens, total


def draw(log_probs: Tensor) -> Tensor:
    """One from each row. `multinomial` draws a random number for every word, which takes longer than the model."""
    mass = log_probs.detach().exp().cumsum(dim=1)
    return torch.searchsorted(mass, torch.rand_like(mass[:, -1:]) * mass[:, -1:])[:, 0]
