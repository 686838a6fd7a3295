"""The recall unit: training captions, and an embedding that finds those nearest to a photo."""

import random
from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import MOST_STEPS, Size, padded
from core.models.heads.parts import JointEmbedding
from core.models.heads.words import END, UNKNOWN
from core.training.heads.material import Example, padded_captions
from core.training.heads.objectives import SideLesson
from core.training.heads.paper import Facts, Survey
from core.training.heads.ranking import two_way_hinge

RECALLED_CAPTIONS, MOST_INDEXED = 5, 10_000
_MARGIN = 0.2


class CaptionIndex(JointEmbedding):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, 2 * size.hidden, size.width)
        self.captions = nn.Buffer(padded(basis.facts["indexed"], "cpu")[0], persistent=False)
        self.owners = nn.Buffer(torch.tensor(basis.facts["owners"]), persistent=False)

    @cached_property
    def keys(self) -> Tensor:
        """The embedding is trained first, and then stays as it is."""
        return self.of_texts(self.captions)

    @torch.no_grad()
    def nearest(self, whole: Tensor, owners: Tensor | None = None) -> Tensor:
        """[photos, captions, tokens]. Rows are empty where too few captions are another photo's."""
        with torch.autocast(whole.device.type, enabled=False):
            scores = self.eval().of_photos(whole) @ self.keys.T
        if owners is not None:
            scores[owners[:, None] == self.owners] = -torch.inf
        scores, places = scores.topk(min(RECALLED_CAPTIONS, len(self.captions)))
        return self.captions[places].masked_fill(scores.isinf()[..., None], END)


class Retrieve(SideLesson):
    """A photo and its caption are to be nearer than either is to any other of the batch."""

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        index, device = self.head.index, self.head.device
        assert isinstance(index, CaptionIndex)
        whole = self.room.training.wholes_of(batch, device)
        scores = (index.of_photos(whole) @ index.of_texts(padded_captions(batch, device, 1)[0]).T).float()
        return {"ranking": two_way_hinge(scores, _MARGIN)}


def index_facts(survey: Survey) -> Facts:
    """At the small size, each photo's caption that agrees most with the rest, of those that can be shown whole."""
    rows = []
    for photo, captions, odds in survey.material.examples:
        merits = [
            (UNKNOWN not in own and len(own) < MOST_STEPS, weight) for own, weight in zip(captions, odds, strict=True)
        ]
        chosen = captions if survey.full_size else [captions[merits.index(max(merits))]]
        rows += [(photo, caption[:MOST_STEPS]) for caption in chosen]
    if not survey.full_size and len(rows) > MOST_INDEXED:
        rows = random.Random(0).sample(rows, MOST_INDEXED)
    return {"owners": [photo for photo, _ in rows], "indexed": [caption for _, caption in rows]}
