"""A Transformer decoder with stacked attention (Zhu et al., 2018): every layer predicts the next word."""

import math

import torch
from torch import Tensor

from core.models.heads.basis import Basis
from core.models.heads.head import FEATURES, Memory, Size, State, Trace, for_each_row
from core.models.heads.parallel import TransformerHead
from core.models.heads.parts import CELLS, WholePhoto, projection
from core.models.heads.views import GRID, WHOLE
from core.training.heads.paper import transformer_paper

_PHOTO = "photo"


class StackedTransformer(TransformerHead):
    """Its features are [rows, layers, width]."""

    views = (GRID,)
    places = GRID
    shown_layer = 0

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.cells, self.photo = projection(basis.cell_width, size.width), WholePhoto(basis, size.width)

    def encode(self, views: Memory) -> Memory:
        return {CELLS: self.cells(views[GRID]), _PHOTO: self.photo(views[WHOLE])}

    def read(self, memory: Memory, state: State, words: Tensor) -> tuple[State, Trace]:
        outputs, looks, state = self.decoder(words + for_each_row(memory[_PHOTO], len(words))[:, None], memory, state)
        return state, {FEATURES: torch.stack(outputs, dim=2)} | self.looking(looks)

    def by_layer(self, trace: Trace) -> Tensor:
        """[rows, layers, vocabulary]."""
        return super().log_probs({FEATURES: trace[FEATURES].flatten(0, 1)}).unflatten(0, trace[FEATURES].shape[:2])

    def log_probs(self, trace: Trace) -> Tensor:
        return (layers := self.by_layer(trace)).logsumexp(dim=1) - math.log(layers.shape[1])

    def true_log_probs(self, trace: Trace, tokens: Tensor) -> Tensor:
        """Each layer answers for its own prediction."""
        layers = self.by_layer(trace)
        return layers.gather(2, tokens[:, None, None].expand(-1, layers.shape[1], 1))[..., 0].mean(dim=1)


STACKED = transformer_paper(
    StackedTransformer,
    """\
There is no Transformer encoder: the decoder attends to a 7 x 7 grid, and the whole photo is added to each word. Every
layer is trained to predict the next word through one shared output layer, and the search uses the mean of their
predictions. A word's map is the first layer's attention, averaged over its heads.

Departures: the small size has two layers, not six. The layers' losses are averaged, not summed. Of the paper's three
ways to feed the photo in, only this one is built.""",
)
