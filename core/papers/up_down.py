"""Bottom-Up and Top-Down Attention (Anderson et al., 2018)."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import ATTENTION, FEATURES, PLACE, Head, Memory, Size, State, Trace
from core.models.heads.parts import Attention, present_regions, projection
from core.models.heads.views import REGIONS, WHOLE
from core.training.heads.paper import Paper


class UpDown(Head):
    views: ClassVar[tuple[str, ...]] = (REGIONS,)
    places = REGIONS

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size, features=size.hidden + size.width)
        self.cells, self.photo = projection(basis.cell_width, size.width), projection(basis.whole_width, size.width)
        self.attending = nn.LSTMCell(size.hidden + 2 * size.width, size.hidden)
        self.attention = Attention(size.width, size.hidden, size.attention)
        self.speaking = nn.LSTMCell(size.width + size.hidden, size.hidden)

    def look(self, views: Memory) -> Memory:
        return views | self.attention.remember(self.cells(views[REGIONS]), present_regions(views))

    def begin(self, memory: Memory) -> State:
        photo = self.photo(memory[WHOLE])
        return *[photo.new_zeros(len(photo), self.speaking.hidden_size)] * 4, photo

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        attending, speaking, photo = state[:2], state[2:4], state[4]
        attending = self.attending(torch.cat([speaking[0], photo, word], dim=1), attending)
        context, weights = self.attention(memory, attending[0])
        speaking = self.speaking(torch.cat([context, attending[0]], dim=1), speaking)
        features = torch.cat([attending[0] + speaking[0], context], dim=1)
        return (*attending, *speaking, photo), {FEATURES: features, ATTENTION: weights, PLACE: weights.argmax(dim=1)}


UP_DOWN = Paper(
    UpDown,
    Size(1000, 1000, 512),
    """\
A detector proposes up to 36 regions. One LSTM weighs them, and a second turns their weighted sum into a word. A word's
box is the region that weighed most, and its map spreads each region's weight over its box.

Departures: the regions are DETR's boxes, pooled from the grid, not a Faster R-CNN's trained on Visual Genome. SigLIP's
pooled vector stands in for their mean. The output layer reads the first LSTM and the weighted sum too. There is no
self-critical stage, unless `--reward` asks for one.""",
    small_size=Size(hidden=160),
)
