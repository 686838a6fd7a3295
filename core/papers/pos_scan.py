"""More Grounded Image Captioning (Zhou et al., 2020): an image-text matcher teaches Up-Down where to look."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from core.datasets import Sample
from core.errors import DatasetError
from core.images.boxes import overlaps
from core.metrics.localisation import LOCALISED
from core.models.heads.basis import Basis
from core.models.heads.head import ATTENTION, Head, Memory, Size
from core.models.heads.parts import by_photo, present_regions
from core.models.heads.views import BOXES, DETECTED, REGIONS
from core.models.heads.words import END
from core.papers.scan import Match, Scan, align, nouns, similarity
from core.papers.up_down import UP_DOWN, UpDown
from core.training.heads.material import Example, unpadded
from core.training.heads.objectives import Classroom, CrossEntropy
from core.training.heads.paper import CAPTIONS, MATCHING, REWARDS, Stage
from core.training.heads.policy import SelfCritical

TEACHING_WEIGHT, SURENESS_WEIGHT = 0.3, 2


class Taught(UpDown):
    """The matchers take no part in captioning."""

    views = (REGIONS, DETECTED)

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.teacher = Scan(basis, size)

    @torch.no_grad()
    def matched(self, matcher: Scan, memory: Memory, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What `align` takes, for each photo's own rows."""
        words = by_photo(matcher.words(self.embeddings[tokens], tokens != END), len(memory[BOXES]))
        return matcher.regions(memory), present_regions(memory), words


class Rewarded(Taught):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.critic = Scan(basis, size)


class Distil(CrossEntropy):
    head: Taught

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        memory, tokens, real = self.read(batch)
        trace = self.head.unroll(memory, tokens)
        counted = nouns(tokens, self.room.training)
        target, own = self.teaching(memory, tokens)[counted], trace[ATTENTION][counted].float()
        divergence = (target.xlogy(target) - target * own.clamp(min=1e-9).log()).sum() / max(1, len(own))
        return self.losses(trace, tokens, real) | {"looking": TEACHING_WEIGHT * divergence}

    def teaching(self, memory: Memory, tokens: Tensor) -> Tensor:
        """Most of DETR's boxes are doubtful scraps, and a scrap of a dog matches "dog" as well as the dog does."""
        attention, _ = align(*self.head.matched(self.head.teacher, memory, tokens))
        areas = (memory[BOXES][..., 2:] - memory[BOXES][..., :2]).prod(dim=2)
        prior = areas * (SURENESS_WEIGHT * memory[DETECTED][..., 1]).exp()
        return functional.normalize(attention * prior[:, None, None], p=1, dim=3).flatten(0, 1)


class LookInBoxes(CrossEntropy):
    def __init__(self, head: Head, room: Classroom) -> None:
        super().__init__(head, room)
        if not any(sample.boxes for sample in room.training.samples):
            raise DatasetError("This model learns from boxes, and the datasets have none. pos-scan needs none")

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        memory, tokens, real = self.read(batch)
        trace = self.head.unroll(memory, tokens)
        wanted = trace[ATTENTION][self.right_regions(batch, tokens)].float()
        looking = -wanted.clamp(min=1e-9).log().sum() / max(1, len(wanted))
        return self.losses(trace, tokens, real) | {"looking": TEACHING_WEIGHT * looking}

    def right_regions(self, batch: Sequence[Example], tokens: Tensor) -> Tensor:
        """[rows, steps, regions]."""
        material = self.room.training
        right = np.zeros((*tokens.shape, material.views[BOXES].shape[1]), bool)
        for row, caption in enumerate(unpadded(tokens)):
            photo = batch[row * len(batch) // len(tokens)].photo
            sample, regions = material.samples[photo], material.views[BOXES][photo].astype(np.float32)
            for _, stop, label in sample.lexicon.mentions([material.vocabulary.words[token] for token in caption]):
                if boxes := sample.boxes.get(label):
                    right[row, stop - 1] = overlaps(regions, np.array(boxes)).max(axis=1) > LOCALISED
        return torch.tensor(right, device=tokens.device)


class RewardMatches(SelfCritical):
    head: Rewarded

    def earned(self, memory: Memory, tokens: Tensor, samples: Sequence[Sample]) -> np.ndarray:
        matches = similarity(
            *self.head.matched(self.head.critic, memory, tokens), by_photo(tokens != END, len(samples))
        )
        return super().earned(memory, tokens, samples) + matches.cpu().numpy()


_DISTILLED = (
    Stage(partial(Match, matcher="teacher", nouns_only=True), replace(MATCHING, name="matching nouns")),
    CAPTIONS._replace(objective=Distil),
)
_METHOD = f"""\
`up-down`, from the same first weights, taught where to look without any boxes. POS-SCAN learns to match photos with
the nouns of their captions, by attending to regions. It is then frozen, and at each noun the captioner pays
{TEACHING_WEIGHT} times the KL divergence of its attention from the matcher's."""
_DEPARTURES = "Departures: those of `up-down`. The paper gives the loss on attention a weight of 0.1."
_PRIOR = """\
The matcher's attention is multiplied by a prior for large boxes that the detector is sure of. Without that, it picks
scraps of objects, and localises worse than the captioner that it is to teach."""
POS_SCAN = replace(UP_DOWN, head=Taught, method=f"{_METHOD}\n\n{_DEPARTURES}\n{_PRIOR}", stages=_DISTILLED)
SUPERVISED = replace(
    UP_DOWN,
    method=f"""\
`up-down`, from the same first weights, taught where to look by boxes. At a boxed word it is rewarded for attention on
each region that overlaps one of the word's boxes by more than {LOCALISED}, with a weight of {TEACHING_WEIGHT}.

{_DEPARTURES}
A word has the boxes of every phrase of the photo that ends in it.""",
    stages=(CAPTIONS._replace(objective=LookInBoxes),),
)
SELF_CRITICAL = replace(
    UP_DOWN,
    head=Rewarded,
    method=f"""\
{_METHOD}
Self-critical training follows. Its reward is CIDEr-D plus the score of a plain SCAN, which counts every word.

Departures: those of `pos-scan`, and of the self-critical stage of `scst-fc`.""",
    stages=(
        *_DISTILLED,
        Stage(partial(Match, matcher="critic", nouns_only=False), MATCHING),
        REWARDS._replace(objective=RewardMatches),
    ),
)
