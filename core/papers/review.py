"""Review Networks (Yang et al., 2016): the photo is thought over before the first word."""

from functools import partial

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import Memory, Size, State
from core.models.heads.parts import Attention, WholePhoto, projection
from core.models.heads.review import LOOKS, THOUGHTS, ReviewingHead
from core.models.heads.views import GRID, WHOLE
from core.training.heads.paper import Paper
from core.training.heads.ranking import RANKED_CAPTIONS


class Reviewer(ReviewingHead):
    views = (GRID,)

    def __init__(self, basis: Basis, size: Size, tied: bool) -> None:
        super().__init__(basis, size)
        self.cells, self.first_thought = projection(basis.cell_width, size.width), WholePhoto(basis, size.width)
        self.looking, self._steps = Attention(size.width, size.width, size.attention), size.depth
        self.reviewers = nn.ModuleList(self.reviewer(size) for _ in range(1 if tied else size.depth))

    def reviewer(self, size: Size) -> nn.LSTMCell:
        raise NotImplementedError

    def think(self, lstm: nn.Module, state: State, seen: Tensor) -> State:
        raise NotImplementedError

    def review(self, views: Memory) -> Memory:
        grid, first = self.looking.remember(self.cells(views[GRID])), self.first_thought(views[WHOLE])
        state: State = first.tanh(), first
        thoughts, looks = [], []
        for step in range(self._steps):
            seen, weights = self.looking(grid, state[0])
            state = self.think(self.reviewers[step % len(self.reviewers)], state, seen)
            thoughts.append(state[0])
            looks.append(weights)
        return {THOUGHTS: torch.stack(thoughts, dim=1)[:, None], LOOKS: torch.stack(looks, dim=1)}


class AttentiveInput(Reviewer):
    def reviewer(self, size: Size) -> nn.LSTMCell:
        return nn.LSTMCell(size.width, size.width)

    def think(self, lstm: nn.Module, state: State, seen: Tensor) -> State:
        return lstm(seen, state)


class AttentiveOutput(Reviewer):
    def __init__(self, basis: Basis, size: Size, tied: bool) -> None:
        super().__init__(basis, size, tied)
        self.bypass = nn.Linear(size.width, size.width, bias=False)

    def reviewer(self, size: Size) -> nn.LSTMCell:
        return nn.LSTMCell(1, size.width)

    def think(self, lstm: nn.Module, state: State, seen: Tensor) -> State:
        hidden, cell = lstm(torch.zeros_like(seen[:, :1]), state)
        return hidden + self.bypass(seen), cell


_METHOD = """\
Eight review steps each attend to a 7 x 7 grid and leave a thought vector. {} The decoder starts from the last
thought and the whole photo, and attends to the thoughts alone. A second loss has the thoughts rank the captions'
words above all others. A word's map is the thoughts' maps, weighted as it read them.

Departures: the words that are ranked are the commonest content words. The output layer reads the attended thought
too."""
_paper = partial(Paper, paper_size=Size(1024, 1024, 512, 8), stages=(RANKED_CAPTIONS,))
ATTENTIVE_INPUT = _paper(
    partial(AttentiveInput, tied=False),
    method=_METHOD.format("What a step sees is the input of its own LSTM."),
    small_size=Size(176, 96, 64, 8),
)
ATTENTIVE_OUTPUT = _paper(
    partial(AttentiveOutput, tied=True),
    method=_METHOD.format("What a step sees is added to the output of one shared LSTM."),
    small_size=Size(176, 128, 64, 8),
)
