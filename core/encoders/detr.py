"""DETR (Carion et al., 2020) as a torch module."""

import re
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

from core.encoders import DETR_SIDE, VIEWS_SIDE
from core.hub import DETR
from core.runtime.exportable import Exportable
from core.runtime.pretrained import pretrained_config, pretrained_weights

# The published backbone is timm's. These names put it in transformers' own ResNet, which needs no torchvision.
_RENAMES = (
    (r"conv_encoder\.model\.conv1", "model.embedder.embedder.convolution"),
    (r"conv_encoder\.model\.bn1", "model.embedder.embedder.normalization"),
    (r"conv_encoder\.model\.layer(\d)\.", lambda match: f"model.encoder.stages.{int(match[1]) - 1}.layers."),
    (r"\.conv(\d)\.", lambda match: f".layer.{int(match[1]) - 1}.convolution."),
    (r"\.bn(\d)\.", lambda match: f".layer.{int(match[1]) - 1}.normalization."),
    (r"downsample\.0", "shortcut.convolution"),
    (r"downsample\.1", "shortcut.normalization"),
    (r"out_proj", "o_proj"),
    (r"\.fc(\d)", r".mlp.fc\1"),
)


class Detr(Exportable):
    """Pixels in -1..1 to each query's class probabilities and its box as middle and size."""

    def __init__(self) -> None:
        super().__init__()
        backbone = ResNetConfig(out_features=["stage4"])
        config = DetrConfig.from_dict(pretrained_config(DETR) | {"backbone_config": backbone, "backbone": None})
        self.detr = DetrForObjectDetection(config)
        weights = pretrained_weights(DETR, "")
        self.detr.load_state_dict({_renamed(name): weights[name] for name in weights if "num_batches" not in name})
        self.mean = nn.Buffer(torch.tensor([0.485, 0.456, 0.406])[:, None, None])
        self.spread = nn.Buffer(torch.tensor([0.229, 0.224, 0.225])[:, None, None])

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        found = self._detect(pixels)
        return found.logits.float().softmax(dim=-1)[0], found.pred_boxes[0]

    def example_inputs(self) -> tuple[torch.Tensor, ...]:
        return (torch.zeros(1, 3, DETR_SIDE, DETR_SIDE),)

    def _detect(self, pixels: torch.Tensor) -> Any:
        return self.detr(((pixels + 1) / 2 - self.mean) / self.spread)


class DetrViews(Detr):
    """A row for each query: its features, box and class probabilities. Then a row for each cell of the ResNet's map."""

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        maps: list[torch.Tensor] = []
        with self.detr.model.input_projection.register_forward_hook(lambda _, __, output: maps.append(output)):
            found = self._detect(pixels)
        queries = torch.cat([found.last_hidden_state, found.pred_boxes, found.logits.float().softmax(dim=-1)], dim=-1)
        cells = maps[0].flatten(2).mT
        return torch.cat([queries, functional.pad(cells, (0, queries.shape[-1] - cells.shape[-1]))], dim=1)

    def example_inputs(self) -> tuple[torch.Tensor, ...]:
        return (torch.zeros(1, 3, VIEWS_SIDE, VIEWS_SIDE),)

    def eight_bit_parts(self) -> list[nn.Module]:
        return [self.detr.model.encoder, self.detr.model.decoder]


def _renamed(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name
