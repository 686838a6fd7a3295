"""A Transformer over a detector's regions, and one that also knows how their boxes lie (Herdade et al., 2019)."""

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import Memory, Size
from core.models.heads.parallel import TransformerHead
from core.models.heads.parts import CELLS, PhotoRegions, present_regions
from core.models.heads.transformer import CELL_BIAS, Encoder, count_heads, padding_bias, sinusoids
from core.models.heads.views import BOXES, REGIONS
from core.training.heads.paper import transformer_paper

_LEAST_RATIO, _LEAST_WEIGHT = 1e-3, 1e-6
_WAVES_OF_A_RATIO, _RATIO_SCALE = 16, 100


class RegionTransformer(TransformerHead):
    views = (REGIONS,)
    places = REGIONS

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.regions, self.encoder = PhotoRegions(basis, size.width), Encoder(size)

    def encode(self, views: Memory) -> Memory:
        bias = padding_bias(present_regions(views))
        return {CELLS: self.encoder(self.regions(views), bias), CELL_BIAS: bias}


class ObjectRelation(RegionTransformer):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.geometry = nn.Linear(4 * _WAVES_OF_A_RATIO, size.depth * count_heads(size))
        nn.init.ones_(self.geometry.bias)  # or half of all pairs would begin shut, with no gradient to open them

    def relations(self, boxes: Tensor) -> tuple[Tensor, ...]:
        """Each layer's bias."""
        waves = sinusoids(_RATIO_SCALE * relative_geometry(boxes), _WAVES_OF_A_RATIO).flatten(3)
        return self.geometry(waves).clamp(min=_LEAST_WEIGHT).log().permute(0, 3, 1, 2).chunk(len(self.encoder), dim=1)

    def encode(self, views: Memory) -> Memory:
        cells, bias = self.regions(views), padding_bias(present_regions(views))
        for layer, relation in zip(self.encoder, self.relations(views[BOXES]), strict=True):
            cells = layer(cells, bias + relation)[0]
        return {CELLS: cells, CELL_BIAS: bias}


def relative_geometry(boxes: Tensor) -> Tensor:
    """[photos, m, n, 4]: the logarithms of n's distances in units of m's sides, and of m's sides over n's."""
    middles, sides = (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]).clamp(min=_LEAST_WEIGHT)
    distances = (middles[:, :, None] - middles[:, None]).abs() / sides[:, :, None]
    return torch.cat([distances.clamp(min=_LEAST_RATIO), sides[:, :, None] / sides[:, None]], dim=3).log()


_DEPARTURES = """\
Departures: the regions are `up-down`'s, and SigLIP's pooled vector is added to each. The small size has two layers on
each side."""
PLAIN = transformer_paper(
    RegionTransformer,
    f"""\
A Transformer encoder lets each of a detector's regions attend to the others, and a Transformer decoder attends to the
result. It knows nothing of where the boxes lie.

{_DEPARTURES}""",
)
GEOMETRIC = transformer_paper(
    ObjectRelation,
    f"""\
`region-transformer`, in which the encoder's attention between two regions is multiplied by a weight for how their boxes
lie. Each head learns that weight from sinusoids of their distances and sizes, relative to the first box.

{_DEPARTURES} There is no self-critical stage, unless `--reward` asks for one.""",
)
