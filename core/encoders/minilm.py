"""MiniLM's sentence encoder (Wang et al., 2020; Reimers and Gurevych, 2019) as a torch module."""

from typing import Any

import torch
from torch.export import Dim
from torch.nn import functional
from transformers import BertConfig, BertModel

from core.hub import MINILM
from core.runtime.exportable import Exportable
from core.runtime.pretrained import pretrained_config, pretrained_weights


class MiniLm(Exportable):
    """Tokens, padded with 0, to unit vectors."""

    def __init__(self) -> None:
        super().__init__()
        config = BertConfig.from_dict(pretrained_config(MINILM))
        config._attn_implementation = "eager"
        self.bert = BertModel(config, add_pooling_layer=False)
        weights = pretrained_weights(MINILM, "")
        self.bert.load_state_dict({name: weights[name] for name in self.bert.state_dict()})

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        real = tokens != 0
        hidden = self.bert.embeddings(tokens, torch.zeros_like(tokens), (real.cumsum(dim=1) - 1))
        for layer in self.bert.encoder.layer:
            hidden = layer(hidden, torch.where(real, 0.0, -1e9)[:, None, None])
        return functional.normalize((hidden * real[..., None]).sum(dim=1), dim=-1)

    def example_inputs(self) -> tuple[torch.Tensor, ...]:
        return (torch.ones(3, 7, dtype=torch.long),)

    def dynamic_shapes(self) -> tuple[Any, ...]:
        return ({0: Dim.DYNAMIC, 1: Dim.DYNAMIC},)

    def eight_bit_parts(self) -> list[torch.nn.Module]:
        return [self.bert.encoder]
