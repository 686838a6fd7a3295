"""Unsupervised captioning (Feng et al., 2019): photos, a detector and a corpus, and no caption of any photo."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.encoders import DETR_CLASSES
from core.models.heads.basis import Basis
from core.models.heads.coded import CODE, CodedLstm
from core.models.heads.critics import TextReader, at_end, undecided
from core.models.heads.head import Memory, Size
from core.models.heads.parts import WholePhoto
from core.models.heads.views import BOXES, DETECTED, WHOLE

CONCEPTS = 2 * DETR_CLASSES
"""One of each class, and several of it."""
SURE = 0.9
_LEAST_SHARE = 0.3


class Discriminator(nn.Module):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__()
        self.reader, self.verdict = TextReader(basis, size.hidden), undecided(size.hidden, 1)
        self.meaning = nn.Linear(size.hidden, size.width)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The log-odds that each prefix is the corpus's, and each whole sentence's code."""
        states = self.reader(tokens)
        return self.verdict(states)[..., 0].float(), _code(self.meaning(at_end(states, tokens)))


class ConceptsToSentence(CodedLstm):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.concepts = nn.Linear(CONCEPTS, size.width)

    def told(self, concepts: Tensor) -> Memory:
        return {CODE: self.concepts(concepts)}


class Unsupervised(CodedLstm):
    """Photos and sentences have their codes in one space."""

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.photo = WholePhoto(basis, size.width)
        self.discriminator, self.drafter = Discriminator(basis, size), ConceptsToSentence(basis, size)
        self.concept_of = nn.Buffer(torch.tensor(basis.facts["concept_of"]), persistent=False)

    def look(self, views: Memory) -> Memory:
        return views | {CODE: _code(self.photo(views[WHOLE]))}

    def named(self, tokens: Tensor) -> Tensor:
        """[rows, steps, concepts]: 1 where the word names the concept."""
        return functional.one_hot(self.concept_of[tokens] + 1, CONCEPTS + 1)[..., 1:].float()


def detected_concepts(views: Memory) -> Tensor:
    """[photos, concepts]: the detector's confidence, where it is sure. A far smaller second thing makes no plural."""
    classes, chances = views[DETECTED].unbind(dim=2)
    by_class = functional.one_hot(classes.long(), DETR_CLASSES) * chances.where(chances > SURE, 0)[..., None]
    areas = (views[BOXES][..., 2:] - views[BOXES][..., :2]).prod(dim=2, keepdim=True)
    largest, second = (areas * by_class.ceil())[:, 1:].topk(2, dim=1).values.unbind(dim=1)
    surest, several = by_class.amax(dim=1), second > _LEAST_SHARE * largest
    return torch.cat([surest * ~several, surest * several], dim=1)


def _code(vectors: Tensor) -> Tensor:
    return functional.layer_norm(vectors.float(), vectors.shape[-1:])
