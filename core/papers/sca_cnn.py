"""SCA-CNN (Chen et al., 2017): attention to channels and to positions, at two layers of a convolutional network."""

import torch
from torch import Tensor, nn

from core.encoders import DETR_WIDTH, MAP_CELLS
from core.models.heads.basis import Basis
from core.models.heads.head import ATTENTION, FEATURES, Head, Memory, Size, State, Trace
from core.models.heads.parts import CELLS, FirstState, additive_scores, by_photo, projection
from core.models.heads.views import MAP
from core.training.heads.paper import Paper


class ChannelAndSpace(nn.Module):
    """Maps are [photos, captions or 1, positions, channels]. The weights average 1, which keeps a map's scale."""

    def __init__(self, channels: int, size: Size, channels_first: bool = True) -> None:
        super().__init__()
        self.channels_first = channels_first
        self.channel_key, self.position_key = nn.Linear(1, size.attention), nn.Linear(channels, size.attention)
        self.channel_query, self.position_query = (nn.Linear(size.hidden, size.attention, False) for _ in range(2))
        self.channel_score, self.position_score = (nn.Linear(size.attention, 1, False) for _ in range(2))

    def forward(self, maps: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """The weighted maps, and the positions' weights."""
        hidden = by_photo(hidden, len(maps))[:, :, None]
        if self.channels_first:
            maps = maps * self._channel_weights(maps, hidden)
        scores = additive_scores(self.position_score, self.position_key(maps), self.position_query(hidden))
        positions = scores.softmax(dim=2)
        maps = maps * (positions * maps.shape[2])
        if not self.channels_first:
            maps = maps * self._channel_weights(maps, hidden)
        return maps, positions.flatten(0, 1)[..., 0]

    def _channel_weights(self, maps: Tensor, hidden: Tensor) -> Tensor:
        keys = self.channel_key(maps.mean(dim=2)[..., None])
        return additive_scores(self.channel_score, keys, self.channel_query(hidden)).softmax(dim=2).mT * maps.shape[3]


class ScaCnn(Head):
    views = (MAP,)
    places = MAP

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        lower, upper = size.width // 4, size.width // 2
        self.cells = nn.Sequential(nn.LayerNorm(DETR_WIDTH), projection(DETR_WIDTH, lower))
        self.lower, self.upper = ChannelAndSpace(lower, size), ChannelAndSpace(upper, size)
        self.convolution = nn.Linear(4 * lower, upper)
        self.first_state, self.lstm = FirstState(basis, size), nn.LSTMCell(size.width + upper, size.hidden)

    def look(self, views: Memory) -> Memory:
        return views | {CELLS: self.cells(views[MAP])}

    def begin(self, memory: Memory) -> State:
        return self.first_state(memory)

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        lower, positions = self.lower(memory[CELLS][:, None], state[0])
        # A 2 x 2 convolution with a stride of 2.
        blocks = lower.reshape(-1, MAP_CELLS // 2, 2, MAP_CELLS // 2, 2 * lower.shape[-1]).transpose(2, 3)
        upper = self.convolution(blocks.reshape(*lower.shape[:2], MAP_CELLS**2 // 4, -1)).relu()
        attended, block_weights = self.upper(upper, state[0])
        hidden, cell = self.lstm(torch.cat([word, attended.mean(dim=2).flatten(0, 1)], dim=1), state)
        both = positions.view(blocks.shape[0], MAP_CELLS // 2, 2, -1, 2) * block_weights.view(
            *blocks.shape[:2], 1, -1, 1
        )
        return (hidden, cell), {FEATURES: hidden, ATTENTION: both.flatten(1)}


SCA_CNN = Paper(
    ScaCnn,
    Size(1000, 1024, 512),
    """\
For each word, the LSTM's state reweighs a convolutional map's channels and then its positions. The next convolution
runs on the result, and its own map is reweighed in the same way. A word's map is the product of the two layers'
spatial weights.

Departures: the lower map is the last of DETR's ResNet-50, and the upper layer is a small convolution that is trained
here. The first state comes from SigLIP's pooled vector.""",
    small_size=Size(attention=24),
)
