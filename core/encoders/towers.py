"""The pretrained encoders as torch modules. SmolVLM's vision tower has SigLIP's layers, so they share `Tower`."""

import torch
from torch import nn
from torch.nn import functional
from transformers import SiglipTextConfig, SiglipVisionConfig
from transformers.models.siglip.modeling_siglip import SiglipEncoderLayer, SiglipMultiheadAttentionPoolingHead

from core.encoders import SIGLIP_TEXT_LENGTH
from core.hub import SIGLIP, SMOLVLM
from core.runtime.exportable import Exportable
from core.runtime.pretrained import pretrained_config, pretrained_weights


def _filled(module: nn.Module, repo: str, prefix: str) -> nn.Module:
    module.load_state_dict(pretrained_weights(repo, prefix), assign=True)
    return module


class Tower(Exportable):
    def __init__(self, config: SiglipVisionConfig | SiglipTextConfig, repo: str, prefix: str, norm: str) -> None:
        super().__init__()
        config._attn_implementation = "sdpa"
        with torch.device("meta"):
            self.layers = nn.ModuleList(SiglipEncoderLayer(config) for _ in range(config.num_hidden_layers))
            self.norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        _filled(self.layers, repo, f"{prefix}encoder.layers.")
        _filled(self.norm, repo, f"{prefix}{norm}.")

    def transform(self, hidden: torch.Tensor) -> torch.Tensor:
        for layer in self.layers:
            hidden = layer(hidden, None)
        return self.norm(hidden)

    def eight_bit_parts(self) -> list[nn.Module]:
        return [self.layers]


class VisionTower(Tower):
    def __init__(self, repo: str, prefix: str) -> None:
        config = SiglipVisionConfig.from_dict(pretrained_config(repo)["vision_config"])
        super().__init__(config, repo, prefix, "post_layernorm")
        self.config, self.cells = config, config.image_size // config.patch_size
        convolution = nn.Conv2d(3, config.hidden_size, config.patch_size, config.patch_size)
        self.patches = _filled(convolution, repo, f"{prefix}embeddings.patch_embedding.")
        self.positions = nn.Buffer(pretrained_weights(repo, f"{prefix}embeddings.position_embedding.")["weight"])

    def grid(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.transform(self.patches(pixels).flatten(2).mT + self.positions)

    def example_inputs(self) -> tuple[torch.Tensor, ...]:
        return (torch.zeros(1, 3, self.config.image_size, self.config.image_size),)


class SmolVlmVision(VisionTower):
    """Pixels to the language model's visual tokens, one for each 4 x 4 patches, row by row."""

    def __init__(self) -> None:
        super().__init__(SMOLVLM, "model.vision_model.")
        self.merge = pretrained_config(SMOLVLM)["scale_factor"]
        projection = pretrained_weights(SMOLVLM, "model.connector.modality_projection.proj.")["weight"]
        self.projection = nn.Buffer(projection.T.contiguous())

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        tokens = self.cells // self.merge
        blocks = self.grid(pixels).reshape(len(pixels), tokens, self.merge, tokens, -1).transpose(2, 3)
        return blocks.reshape(len(pixels), tokens * tokens, -1) @ self.projection


class SiglipPatches(VisionTower):
    """Each patch in the space of SigLIP's text, by pooling it as if it were the whole photo; then the whole photo."""

    def __init__(self) -> None:
        super().__init__(SIGLIP, "vision_model.")
        self.head = SiglipMultiheadAttentionPoolingHead(self.config)
        _filled(self.head, SIGLIP, "vision_model.head.")

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        # Attention over one patch returns that patch's value.
        attention = self.head.attention
        grid = self.grid(pixels)
        values = functional.linear(grid, attention.in_proj_weight.chunk(3)[2], attention.in_proj_bias.chunk(3)[2])
        pooled = attention.out_proj(values)
        patches = pooled + self.head.mlp(self.head.layernorm(pooled))
        return functional.normalize(torch.cat([patches, self.head(grid)[:, None]], dim=1), dim=-1)

    def eight_bit_parts(self) -> list[nn.Module]:
        return [self.layers, self.head.mlp]


class SiglipText(Tower):
    """Token embeddings to a unit vector. The 786 MB table that they come from stays on disk."""

    def __init__(self) -> None:
        config = SiglipTextConfig.from_dict(pretrained_config(SIGLIP)["text_config"])
        super().__init__(config, SIGLIP, "text_model.", "final_layer_norm")
        self.positions = nn.Buffer(pretrained_weights(SIGLIP, "text_model.embeddings.position_embedding.")["weight"])
        self.head = _filled(nn.Linear(config.hidden_size, config.projection_size), SIGLIP, "text_model.head.")

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return functional.normalize(self.head(self.transform(tokens + self.positions)[:, -1]), dim=-1)

    def example_inputs(self) -> tuple[torch.Tensor, ...]:
        return (torch.zeros(1, SIGLIP_TEXT_LENGTH, self.positions.shape[1]),)
