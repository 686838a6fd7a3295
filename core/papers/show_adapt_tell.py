"""Show, Adapt and Tell (Chen et al., 2017): two critics move a captioner to a domain that has no captioned photo."""

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.critics import PAIRED, PairCritic, undecided
from core.models.heads.head import Memory, Size, at, up_to_end
from core.models.heads.rescoring import RescoringCaptioner
from core.models.heads.views import WHOLE
from core.papers.show_tell import ShowTell
from core.training.heads.sampling import write_freely

SOURCE, TARGET = range(2)
"""The domain critic's classes, beside `GENERATED`."""
CLOSE = 0.15
"""Two words are, when their probabilities differ by less."""
_WINDOWS = (1, 2, 3, 4)


class DomainCritic(nn.Module):
    """A text CNN (Kim, 2014), with a highway layer."""

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__()
        self.embeddings = nn.Buffer(torch.from_numpy(basis.embeddings), persistent=False)
        self.windows = nn.ModuleList(
            nn.Conv1d(self.embeddings.shape[1], size.hidden // len(_WINDOWS), own, padding=own - 1) for own in _WINDOWS
        )
        self.highway, self.verdict = nn.Linear(size.hidden, 2 * size.hidden), undecided(size.hidden, 3)

    def forward(self, tokens: Tensor) -> Tensor:
        words, real = self.embeddings[tokens].mT, up_to_end(tokens)[:, None]
        found = torch.cat([(own(words)[..., : words.shape[2]].relu() * real).amax(dim=2) for own in self.windows], 1)
        change, gate = self.highway(found).chunk(2, dim=1)
        return self.verdict(found + gate.sigmoid() * (change.relu() - found)).float()


class ShowAdaptTell(ShowTell):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.domain_critic, self.pair_critic = DomainCritic(basis, size), PairCritic(basis, size)

    def reward(self, whole: Tensor, tokens: Tensor) -> Tensor:
        in_domain = self.domain_critic(tokens).softmax(dim=1)[:, TARGET]
        return in_domain * self.pair_critic(whole, tokens).softmax(dim=1)[:, PAIRED]

    @torch.no_grad()
    def prospects(self, memory: Memory, starts: Tensor, temperature: float = 0) -> Tensor:
        """The reward of one completion of each row. Here the memory too has one for each."""
        return self.reward(memory[WHOLE], write_freely(self, memory, len(starts), temperature, starts))


class PlanningCaptioner(RescoringCaptioner):
    head: ShowAdaptTell

    def rescore(self, memory: Memory, tokens: Tensor, log_probs: Tensor) -> Tensor:
        """Where the two likeliest words are close, and the second has the better prospects, they change places."""
        best, words = log_probs.topk(2)
        if not len(rows := (best[:, 0].exp() - best[:, 1].exp() < CLOSE).nonzero()[:, 0]):
            return log_probs
        twice = rows.repeat_interleave(2)
        starts = torch.cat([tokens[twice], words[rows].reshape(-1, 1)], dim=1)
        first, second = self.head.prospects(at(memory, twice), starts).reshape(-1, 2).T
        rows = rows[second > first]
        log_probs[rows[:, None], words[rows]] = best[rows].flip(1)
        return log_probs
