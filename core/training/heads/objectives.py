"""The objectives that most heads learn by."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from core.models.heads.head import Head, Lesson, Memory, Trace
from core.models.heads.parts import ConceptDetector
from core.models.heads.views import WHOLE
from core.models.heads.words import END
from core.training.heads.material import MOST_STEPS, Example, Material, padded_captions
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


class HeadObjective(Objective):
    def __init__(self, head: Head, room: Classroom) -> None:
        super().__init__()
        self.head, self.room = head, room

    def read(self, batch: Sequence[Example]) -> tuple[Memory, Tensor, Tensor]:
        """The photos' memory, their captions' tokens, and which of those are real."""
        memory = self.head.remember(self.room.training.views_of(batch))
        return memory, *padded_captions(batch, self.head.embeddings.device)

    def dev_score(self) -> float | None:
        if (dev := self.room.dev) is None:
            return None
        texts = []
        for batch in batched(dev.examples, _DEV_BATCH, strict=False):
            texts += dev.texts(write_freely(self.head, self.head.remember(dev.views_of(batch)), len(batch), False)[0])
        return float(self.room.reward(texts, dev.samples).mean())


class CrossEntropy(HeadObjective):
    """With the head's own penalties. All are for each word."""

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        memory, tokens, real = self.read(batch)
        return self.losses(memory, self.head.unroll(memory, tokens), tokens, real)

    def losses(self, memory: Memory, trace: Trace, tokens: Tensor, real: Tensor) -> dict[str, Tensor]:
        log_probs = self.head.log_probs({name: values[real] for name, values in trace.items()})
        errors = functional.nll_loss(log_probs, tokens[real], reduction="none")
        lesson = Lesson(memory, trace, real, errors.new_zeros(real.shape).masked_scatter(real, -errors))
        terms = {"words": errors.sum(), **self.head.penalties(lesson)}
        return {name: total / len(errors) for name, total in terms.items()}


class SelfCritical(HeadObjective):
    """A sample is made likelier by as much as it earns more than the greedy caption (Rennie et al., 2017)."""

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        material = self.room.training
        memory = self.head.eval().remember(material.views_of(batch))  # dropout would be more noise
        samples = [material.samples[example.photo] for example in batch]
        with torch.no_grad():
            greedy, _ = write_freely(self.head, memory, len(batch), sample=False)
        drawn, log_probs = write_freely(self.head, memory, _SAMPLES_OF_A_PHOTO * len(batch), sample=True)
        owners = [*samples, *(sample for sample in samples for _ in range(_SAMPLES_OF_A_PHOTO))]
        baseline, earned = np.split(
            self.room.reward(material.texts(greedy) + material.texts(drawn), owners), [len(batch)]
        )
        advantage = torch.tensor(earned - baseline.repeat(_SAMPLES_OF_A_PHOTO), dtype=torch.float32)
        return {"policy": -(advantage.to(log_probs.device) * log_probs).mean()}


class DetectConcepts(Objective):
    """Binary cross-entropy on the words that a photo's captions use."""

    def __init__(self, head: Head, room: Classroom) -> None:
        super().__init__()
        (self.detector,) = (part for part in head.modules() if isinstance(part, ConceptDetector))
        self._material = room.training

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        tokens = self.detector.tokens
        used = torch.zeros(len(batch), len(self._material.vocabulary.words))
        for row, example in enumerate(batch):
            used[row, [token for caption in example.captions for token in caption]] = 1
        whole = torch.tensor(self._material.views[WHOLE][[example.photo for example in batch]], device=tokens.device)
        logits, targets = self.detector(whole.float()).float(), used.to(tokens.device)[:, tokens]
        return {"concepts": functional.binary_cross_entropy_with_logits(logits, targets) * len(tokens)}


def write_freely(head: Head, memory: Memory, rows: int, sample: bool) -> tuple[Tensor, Tensor]:
    """Sampled or greedy tokens, and each row's log-probability up to its end."""
    writing = torch.ones(rows, dtype=torch.bool, device=head.embeddings.device)
    total = torch.zeros(rows, device=writing.device)

    def choose(_: int, trace: Trace) -> Tensor | None:
        nonlocal writing, total
        if not len(live := writing.nonzero()[:, 0]):
            return None
        log_probs = head.writable_log_probs({name: values[live] for name, values in trace.items()})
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
