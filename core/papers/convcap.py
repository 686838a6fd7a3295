"""Convolutional Image Captioning (Aneja et al., 2018)."""

from torch import Tensor

from core.models.heads.basis import Basis
from core.models.heads.convolutions import KERNEL, LAYERS, MaskedConvolutions
from core.models.heads.head import FEATURES, Memory, Size, State, Trace
from core.models.heads.parallel import ParallelHead
from core.models.heads.parts import CELLS, WholePhoto, projection
from core.models.heads.views import GRID, WHOLE
from core.training.heads.paper import Paper


class ConvCap(ParallelHead):
    views = (GRID,)
    places = GRID

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.cells, self.photo = projection(basis.cell_width, size.width), WholePhoto(basis, size.width)
        self.decoder = MaskedConvolutions(size.width)

    def look(self, views: Memory) -> Memory:
        return views | {CELLS: self.cells(views[GRID])}

    def begin(self, memory: Memory) -> State:
        photo = self.photo(memory[WHOLE])
        return photo, *self.decoder.blank(photo)

    def read(self, memory: Memory, state: State, words: Tensor) -> tuple[State, Trace]:
        photo, *past = state
        features, looks, past = self.decoder(words + photo[:, None], past, memory[CELLS])
        return (photo, *past), {FEATURES: features} | self.looking([looks])


CONVCAP = Paper(
    ConvCap,
    Size(512, 512, 512),
    f"""\
There is no recurrence. Each word, with the photo, passes {LAYERS} masked convolutions of kernel {KERNEL}, with
gated linear units, weight normalisation and residual connections, so a prediction rests on the last
{LAYERS * (KERNEL - 1) + 1} words. Each layer attends to a 7 x 7 grid, and a word's map is the first layer's.

Departures: word and photo are projected and added, not joined, before the first convolution.""",
    small_size=Size(hidden=128),
)
