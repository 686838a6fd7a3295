"""DenseCap (Johnson et al., 2016): one network finds the places that are worth describing, and describes each."""

import math
from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.encoders import SIGLIP_CELLS
from core.images.boxes import cell_boxes
from core.models.heads.basis import Basis
from core.models.heads.coded import CodedLstm
from core.models.heads.head import Memory, Size
from core.models.heads.parts import projection
from core.models.heads.views import PATCHES

FEATURE_MAP = "feature_map"
CROP = 7
ANCHOR_SIZES = [
    (side * math.sqrt(shape), side / math.sqrt(shape)) for side, shape in product((0.12, 0.24, 0.45, 0.8), (0.5, 1, 2))
]
_MOST_GROWTH = 3


class DenseCap(CodedLstm):
    """As a head it is the language model, and each row of its memory is one box's `CODE`.

    Boxes here are a middle and a size, as shares of the photo.
    """

    views = (PATCHES,)
    most_steps = 12

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        channels = size.attention
        self.patch = projection(basis.cell_width, channels)
        self.localiser = nn.Sequential(
            nn.Conv2d(channels, channels, 3, padding=1), nn.ReLU(), nn.Conv2d(channels, 5 * len(ANCHOR_SIZES), 1)
        )
        self.recogniser = nn.Sequential(
            nn.Linear(CROP**2 * channels, size.hidden), nn.LayerNorm(size.hidden), nn.ReLU(), nn.Dropout(0.1)
        )
        self.coder, self.refiner = nn.Linear(size.hidden, size.width), nn.Linear(size.hidden, 5)
        for last in (self.localiser[-1], self.refiner):  # so that boxes begin as their anchors
            nn.init.zeros_(last.get_parameter("weight"))
            nn.init.zeros_(last.get_parameter("bias"))
        middles = centred(torch.tensor(cell_boxes(SIGLIP_CELLS)))[:, :2].tolist()
        anchors = [[*middle, *own] for middle, own in product(middles, ANCHOR_SIZES)]
        self.anchors = nn.Buffer(torch.tensor(anchors), persistent=False)

    def look(self, views: Memory) -> Memory:
        return {FEATURE_MAP: self.patch(views[PATCHES]).mT.unflatten(2, (SIGLIP_CELLS, SIGLIP_CELLS))}

    def propose(self, memory: Memory) -> tuple[Tensor, Tensor]:
        """[photos, anchors, ...]: each anchor's offsets, and the log-odds that its box holds something."""
        found = self.localiser(memory[FEATURE_MAP]).flatten(2).mT.reshape(-1, len(self.anchors), 5).float()
        return found[..., :4], found[..., 4]

    def recognise(self, memory: Memory, boxes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """[photos, boxes, ...]: each one's code, and better offsets and log-odds."""
        hidden = self.recogniser(crops(memory[FEATURE_MAP], boxes))
        refined = self.refiner(hidden).float()
        return self.coder(hidden), refined[..., :4], refined[..., 4]


def crops(feature_map: Tensor, boxes: Tensor) -> Tensor:
    """[photos, boxes, CROP x CROP x channels]. Sampling is bilinear, so the gradient reaches the boxes."""
    places = (torch.arange(CROP, device=boxes.device) + 0.5) / CROP - 0.5
    points = boxes[:, :, None, :2] + boxes[:, :, None, 2:] * torch.cartesian_prod(places, places)
    sampled = functional.grid_sample(feature_map.to(boxes.dtype), 2 * points - 1, align_corners=False)
    return sampled.transpose(1, 2).flatten(2)


def moved(boxes: Tensor, offsets: Tensor) -> Tensor:
    middles, sizes = boxes.chunk(2, dim=-1)
    return torch.cat([middles + offsets[..., :2] * sizes, sizes * offsets[..., 2:].clamp(max=_MOST_GROWTH).exp()], -1)


def offsets_to(goals: Tensor, boxes: Tensor) -> Tensor:
    middles, sizes = boxes.chunk(2, dim=-1)
    return torch.cat([(goals[..., :2] - middles) / sizes, (goals[..., 2:] / sizes).log()], dim=-1)


def centred(edges: Tensor) -> Tensor:
    starts, stops = edges.chunk(2, dim=-1)
    return torch.cat([(starts + stops) / 2, stops - starts], dim=-1)
