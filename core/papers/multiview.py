"""Multi-view Transformer (Yu et al., 2019): two encoders' views of a photo, joined box by box or by attention."""

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import Memory, Size
from core.models.heads.parallel import TransformerHead
from core.models.heads.parts import CELLS, PhotoRegions, map_projection, present_regions, projection
from core.models.heads.transformer import CELL_BIAS, AddNorm, Encoder, FeedForward, MultiHead, padding_bias
from core.models.heads.views import GRID, MAP, MAP_REGIONS, REGIONS
from core.training.heads.paper import transformer_paper


class Aligned(TransformerHead):
    views = (REGIONS, MAP_REGIONS)
    places = REGIONS

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.regions, self.second = PhotoRegions(basis, size.width), map_projection(size.width)
        self.joined, self.encoder = nn.Linear(2 * size.width, size.width), Encoder(size)

    def encode(self, views: Memory) -> Memory:
        joined = self.joined(torch.cat([self.regions(views), self.second(views[MAP_REGIONS])], dim=2))
        bias = padding_bias(present_regions(views))
        return {CELLS: self.encoder(joined, bias), CELL_BIAS: bias}


class Consultation(nn.Module):
    """The primary view queries each of the others."""

    def __init__(self, size: Size, others: int) -> None:
        super().__init__()
        self.attentions = nn.ModuleList(MultiHead(size) for _ in range(others))
        self.add, self.feed = AddNorm(size), FeedForward(size)

    def forward(self, primary: Tensor, *others: Tensor) -> Tensor:
        found = []
        for attention, view in zip(self.attentions, others, strict=True):
            assert isinstance(attention, MultiHead)
            found.append(attention(primary, attention.slots(view))[0])
        return self.feed(self.add(primary, sum(found)))


class Unaligned(TransformerHead):
    views = (REGIONS, MAP, GRID)
    places = REGIONS

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.regions, self.second = PhotoRegions(basis, size.width), map_projection(size.width)
        self.third = projection(basis.cell_width, size.width)
        self.encoder = nn.ModuleList(Consultation(size, others=2) for _ in range(size.depth))

    def encode(self, views: Memory) -> Memory:
        cells, others = self.regions(views), (self.second(views[MAP]), self.third(views[GRID]))
        for layer in self.encoder:
            cells = layer(cells, *others)
        return {CELLS: cells, CELL_BIAS: padding_bias(present_regions(views))}


_DEPARTURES = """\
The regions are `up-down`'s, and SigLIP's pooled vector is added to each. The small size has two layers on each side.
There is no self-critical stage, unless `--reward` asks for one."""
ALIGNED = transformer_paper(
    Aligned,
    f"""\
Two encoders describe the same boxes. Their features are joined box by box, and pass a Transformer encoder and decoder.

Departures: the views are SigLIP 2 and DETR's ResNet-50, each pooled in DETR's boxes, and not two detectors.
{_DEPARTURES}""",
)
UNALIGNED = transformer_paper(
    Unaligned,
    f"""\
Each view keeps its own places. In every encoder layer the primary view's regions query each other view, and add what
they find. A Transformer decoder attends to the result.

Departures: there is one detector, so the other views are grids: the 8 x 8 map of its ResNet-50, and SigLIP's 7 x 7.
{_DEPARTURES}""",
)
