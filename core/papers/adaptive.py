"""Knowing When to Look (Lu et al., 2017): a visual sentinel competes with the photo for attention."""

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import ATTENTION, FEATURES, GATE, Head, Memory, Size, State, Trace
from core.models.heads.parts import CELLS, Attention, additive_scores, projection, weighted_sum
from core.models.heads.views import GRID, WHOLE
from core.training.heads.paper import Paper


class Sentinel(nn.Module):
    """What the language model already knows, as one more slot to attend to."""

    def __init__(self, inputs: int, size: Size) -> None:
        super().__init__()
        self.gate, self.key = nn.Linear(inputs + size.hidden, size.hidden), nn.Linear(size.hidden, size.attention)

    def forward(self, inputs: Tensor, hidden_before: Tensor, cell: Tensor) -> Tensor:
        return self.gate(torch.cat([inputs, hidden_before], dim=1)).sigmoid() * cell.tanh()

    def score(self, sentinel: Tensor, hidden: Tensor, attention: Attention) -> Tensor:
        return additive_scores(attention.score, self.key(sentinel), attention.query(hidden))


class Adaptive(Head):
    views = (GRID,)
    places = GRID

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.cells, self.photo = projection(basis.cell_width, size.hidden), projection(basis.whole_width, size.width)
        self.lstm, self.sentinel = nn.LSTMCell(2 * size.width, size.hidden), Sentinel(2 * size.width, size)
        self.attention = Attention(size.hidden, size.hidden, size.attention)

    def look(self, views: Memory) -> Memory:
        return views | self.attention.remember(self.cells(views[GRID]))

    def begin(self, memory: Memory) -> State:
        photo = self.photo(memory[WHOLE])
        blank = photo.new_zeros(len(photo), self.lstm.hidden_size)
        return blank, blank, photo

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        *before, photo = state
        inputs = torch.cat([word, photo], dim=1)
        hidden, cell = self.lstm(inputs, before)
        sentinel, scores = self.sentinel(inputs, before[0], cell), self.attention.scores(memory, hidden)
        gate = torch.cat([scores, self.sentinel.score(sentinel, hidden, self.attention)], dim=1).softmax(dim=1)[:, -1:]
        weights = scores.softmax(dim=1)
        context = gate * sentinel + (1 - gate) * weighted_sum(weights, memory[CELLS])
        return (hidden, cell, photo), {FEATURES: context + hidden, ATTENTION: weights, GATE: gate[:, 0]}


ADAPTIVE = Paper(
    Adaptive,
    Size(512, 512, 49),
    """\
The LSTM's new state attends to a 7 x 7 grid and to a sentinel, which is a gated copy of its own cell. The sentinel's
share is the gate that each word shows: near 1, the word came from the sentence so far and not from the grid.

Departures: SigLIP's pooled vector stands in for the grid's mean.""",
)
