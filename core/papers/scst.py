"""Self-critical Sequence Training (Rennie et al., 2017), and its three models."""

from functools import partial

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import ATTENTION, FEATURES, Head, Memory, Size, State, Trace
from core.models.heads.parts import Attention, FirstState, WholePhoto, projection
from core.models.heads.views import GRID, WHOLE
from core.training.heads.paper import CAPTIONS, REWARDS, Paper
from core.training.heads.policy import SAMPLING_TEMPERATURE


class MaxoutCell(nn.Module):
    """An LSTM whose candidate is the larger of two. A context enters the candidate, and may enter the gates."""

    def __init__(self, size: Size, context: bool = False, context_in_gates: bool = False) -> None:
        super().__init__()
        inputs = size.width + size.hidden
        self.gates = nn.Linear(inputs + size.width * context_in_gates, 3 * size.hidden)
        self.candidates = nn.Linear(inputs + size.width * context, 2 * size.hidden)

    def forward(self, word: Tensor, state: State, *context: Tensor) -> State:
        inputs = torch.cat([word, state[0], *context], dim=1)
        write, keep, show = self.gates(inputs[:, : self.gates.in_features]).sigmoid().chunk(3, dim=1)
        cell = keep * state[1] + write * torch.maximum(*self.candidates(inputs).chunk(2, dim=1))
        return show * cell.tanh(), cell


class Fc(Head):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.photo, self.lstm = WholePhoto(basis, size.width), MaxoutCell(size)

    def begin(self, memory: Memory) -> State:
        photo = self.photo(memory[WHOLE])
        return self.lstm(photo, [photo.new_zeros(len(photo), self.word_out.in_features)] * 2)

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        state = self.lstm(word, state)
        return state, {FEATURES: state[0]}


class Att2(Head):
    views = (GRID,)
    places = GRID

    def __init__(self, basis: Basis, size: Size, everywhere: bool) -> None:
        super().__init__(basis, size, features=size.hidden + size.width * everywhere)
        self.cells, self.first_state = projection(basis.cell_width, size.width), FirstState(basis, size)
        self.attention = Attention(size.width, size.hidden, size.attention)
        self.lstm, self._everywhere = MaxoutCell(size, context=True, context_in_gates=everywhere), everywhere

    def look(self, views: Memory) -> Memory:
        return views | self.attention.remember(self.cells(views[GRID]))

    def begin(self, memory: Memory) -> State:
        return self.first_state(memory)

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        context, weights = self.attention(memory, state[0])
        state = self.lstm(word, state, context)
        features = torch.cat([state[0], context], dim=1) if self._everywhere else state[0]
        return state, {FEATURES: features, ATTENTION: weights}


_TRAINING = f"""\
After cross-entropy it learns from its own samples: each is made likelier by as much as its CIDEr-D exceeds that of the
greedy caption. The end of a caption counts as a word. Having trained on CIDEr, it is flattered by it.

Departures: three samples of a photo, not one, share each greedy caption, and are drawn at a temperature
of {SAMPLING_TEMPERATURE}."""
_GRID = " The grid is 7 x 7, and the first state comes from SigLIP's pooled vector."
_paper = partial(Paper, paper_size=Size(512, 512, 512), stages=(CAPTIONS, REWARDS), small_size=Size(hidden=160))
FC = _paper(Fc, method=f"A maxout LSTM, with the photo as its first input.\n{_TRAINING}")
ATT2IN = _paper(
    partial(Att2, everywhere=False),
    method=f"A maxout LSTM, whose attended features enter the cell's candidate alone.\n{_TRAINING}{_GRID}",
)
ATT2ALL = _paper(
    partial(Att2, everywhere=True),
    method=f"A maxout LSTM, whose attended features enter its candidate, gates and output.\n{_TRAINING}{_GRID}",
)
