"""Losses that rank: a photo's words over all others (Yang et al., 2016), and true pairs over false ones."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from core.models.heads.review import THOUGHTS, WordRanker
from core.training.heads.material import Example
from core.training.heads.objectives import CrossEntropy
from core.training.heads.paper import CAPTIONS

RANKING_WEIGHT = 1.0


class RankWords(CrossEntropy):
    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        ranker = self.head.ranker
        assert isinstance(ranker, WordRanker)
        memory, tokens, real = self.read(batch)
        used = self.room.training.words_used(batch).to(tokens.device)[:, ranker.tokens]
        ranking = torch.stack([pairwise_hinge(scores, used) for scores in ranker(memory[THOUGHTS]).unbind(dim=1)])
        return self.losses(self.head.unroll(memory, tokens), tokens, real) | {"ranking": RANKING_WEIGHT * ranking.sum()}


def pairwise_hinge(scores: Tensor, used: Tensor) -> Tensor:
    """The mean of [1 - s_j + s_i]+, over a row's words j that are used and i that are not."""
    ones_first, words = used.sort(dim=1, descending=True)
    sums = functional.multilabel_margin_loss(scores.float(), words.masked_fill(ones_first == 0, -1), reduction="none")
    pairs = used.sum(dim=1) * (1 - used).sum(dim=1)
    return (sums * used.shape[1] / pairs.clamp(min=1)).mean()


def two_way_hinge(scores: Tensor, margin: float) -> Tensor:
    """[photos, texts], with the true pairs on the diagonal. Each is to beat its row and its column by `margin`."""
    hinges = (margin + scores - scores.diag()).relu() + (margin + scores - scores.diag()[:, None]).relu()
    return (hinges.sum() - hinges.trace()) / len(scores)


RANKED_CAPTIONS = CAPTIONS._replace(objective=RankWords)
