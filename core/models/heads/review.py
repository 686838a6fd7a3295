"""What reviewers share (Yang et al., 2016): a decoder that reads thought vectors, and a loss on their words."""

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import ATTENTION, FEATURES, Head, Memory, Size, State, Trace
from core.models.heads.parts import Attention, FirstState, OverConcepts, weighted_sum
from core.models.heads.views import GRID

THOUGHTS = "thoughts"
"""[photos, sets, steps, width]. The decoder reads the last set, and all are to tell the captions' words."""
LOOKS = "looks"
"""[photos, steps, cells]: where on the grid each of the last set came from."""


class WordRanker(OverConcepts):
    """Scores the commonest content words by whichever vector of a set favours each most."""

    def __init__(self, basis: Basis, width: int) -> None:
        super().__init__(basis)
        self.meaning = nn.Linear(width, self.embeddings.shape[1])

    def forward(self, sets: Tensor) -> Tensor:
        """[..., vectors, width] to [..., words]."""
        return (self.meaning(sets) @ self.embeddings.T).max(dim=-2).values


class ReviewingHead(Head):
    places = GRID

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size, features=size.hidden + size.width)
        self.first_state, self.last_thought = FirstState(basis, size), nn.Linear(size.width, size.hidden, bias=False)
        self.attention = Attention(size.width, size.hidden, size.attention)
        self.lstm, self.ranker = nn.LSTMCell(2 * size.width, size.hidden), WordRanker(basis, size.width)

    def review(self, views: Memory) -> Memory:
        """`THOUGHTS` and `LOOKS`."""
        raise NotImplementedError

    def look(self, views: Memory) -> Memory:
        memory = views | self.review(views)
        return memory | self.attention.remember(memory[THOUGHTS][:, -1])

    def begin(self, memory: Memory) -> State:
        hidden, cell = self.first_state(memory)
        return hidden + self.last_thought(memory[THOUGHTS][:, -1, -1]), cell

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        context, weights = self.attention(memory, state[0])
        state = self.lstm(torch.cat([word, context], dim=1), state)
        looks = weighted_sum(weights.detach(), memory[LOOKS].detach())
        return state, {FEATURES: torch.cat([state[0], context], dim=1), ATTENTION: looks}
