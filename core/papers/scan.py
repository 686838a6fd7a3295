"""Stacked Cross Attention (Lee et al., 2018), and POS-SCAN (Zhou et al., 2020), which scores nouns alone."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.models.heads.basis import Basis
from core.models.heads.head import Head, Memory, Size
from core.models.heads.parts import present_regions, read_padded
from core.models.heads.views import REGIONS
from core.models.heads.words import END
from core.training.heads.material import Example, Material, padded_captions, unpadded
from core.training.heads.objectives import Classroom, SideLesson

SHARPNESS, MARGIN = 9, 0.2


class Scan(nn.Module):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__()
        self.region = nn.Linear(basis.cell_width, width := size.hidden // 2)
        self.reader = nn.GRU(basis.embeddings.shape[1], width, bidirectional=True)

    def regions(self, views: Memory) -> Tensor:
        return functional.normalize(self.region(views[REGIONS]), dim=-1)

    def words(self, embedded: Tensor, real: Tensor) -> Tensor:
        """Padding is 0."""
        onward, backward = read_padded(self.reader, embedded, real)[0].chunk(2, dim=-1)
        return functional.normalize(onward + backward, dim=-1)


def align(regions: Tensor, present: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
    """For [photos, sentences, words]: attention over the photo's regions, and the cosine with what is attended to."""
    cosines = (words.flatten(1, 2) @ regions.mT).unflatten(1, words.shape[1:3]).float()
    shares = cosines.relu() / (cosines.relu().square().sum(dim=2, keepdim=True) + 1e-8).sqrt()
    attention = (SHARPNESS * shares).masked_fill(~present[:, None, None], -torch.inf).softmax(dim=-1)
    # The regions' cosines with each other give the attended vector's length, in less time than building it.
    squares = ((attention.flatten(1, 2) @ (regions @ regions.mT)).view_as(attention) * attention).sum(dim=-1)
    return attention, (attention * cosines).sum(dim=-1) / (squares + 1e-8).sqrt()


def similarity(regions: Tensor, present: Tensor, words: Tensor, counted: Tensor) -> Tensor:
    """[photos, sentences]: the mean over the words that count. All photos may share one row of sentences."""
    return (align(regions, present, words)[1] * counted).sum(dim=-1) / counted.sum(dim=-1).clamp(min=1)


def nouns(tokens: Tensor, material: Material) -> Tensor:
    tags = [material.tags(row) + [""] * (tokens.shape[1] - len(row)) for row in unpadded(tokens)]
    return torch.tensor([[tag in ("NOUN", "PROPN") for tag in row] for row in tags], device=tokens.device)


class Match(SideLesson):
    """A photo and its sentence outscore the batch's hardest other sentence, and its hardest other photo."""

    def __init__(self, head: Head, room: Classroom, matcher: str, nouns_only: bool) -> None:
        super().__init__(head, room)
        self.matcher, self._nouns_only = head.get_submodule(matcher), nouns_only

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        assert isinstance(self.matcher, Scan)
        views, (tokens, _) = (
            self.head.tensors(self.room.training.views_of(batch)),
            padded_captions(batch, self.head.device, 1),
        )
        real, own = tokens != END, torch.arange(len(batch), device=tokens.device)
        counted = nouns(tokens, self.room.training) if self._nouns_only else real
        regions, present = self.matcher.regions(views), present_regions(views)
        words = self.matcher.words(self.head.embeddings[tokens], real)
        with torch.no_grad():
            others = similarity(regions, present, words[None], counted[None]).fill_diagonal_(-torch.inf)
        photos, sentences = torch.cat([own, own, others.argmax(dim=0)]), torch.cat([own, others.argmax(dim=1), own])
        scores = similarity(regions[photos], present[photos], words[sentences, None], counted[sentences, None]).view(
            3, -1
        )
        return {"ranking": (MARGIN - scores[0] + scores[1:]).relu().sum() / len(batch)}
