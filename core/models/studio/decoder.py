"""SmolVLM's language model, defined once for training, for reading the photo and for each step of a search.

Tokens see one another through a mask, not through their order. So a photo's captions in training, and its beams in a
search, lie side by side behind one copy of the photo, and no cache is ever reordered.
"""

from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.export import Dim
from torch.nn import functional

from core.checkpoints import load_checkpoint
from core.hub import SMOLVLM
from core.models.studio.prompt import Prompt
from core.runtime.exportable import Exportable
from core.runtime.pretrained import pretrained_config, pretrained_weights

ADAPTED_LAYERS = ("qkv", "out", "gate_up", "down")


def _linear(*weights: torch.Tensor) -> nn.Linear:
    joined = torch.cat(weights)
    layer = nn.Linear(joined.shape[1], joined.shape[0], bias=False, device="meta")
    layer.weight = nn.Parameter(joined)
    return layer


def _norm(weight: torch.Tensor, config: dict[str, Any]) -> nn.RMSNorm:
    layer = nn.RMSNorm(len(weight), config["rms_norm_eps"])
    layer.weight = nn.Parameter(weight)
    return layer


class Layer(nn.Module):
    def __init__(self, weights: dict[str, torch.Tensor], config: dict[str, Any]) -> None:
        super().__init__()
        self.heads, self.groups = config["num_attention_heads"], config["num_key_value_heads"]
        self.head_width = config["head_dim"]
        self.attention_norm = _norm(weights["input_layernorm.weight"], config)
        self.qkv = _linear(*(weights[f"self_attn.{part}_proj.weight"] for part in "qkv"))
        self.out = _linear(weights["self_attn.o_proj.weight"])
        self.mlp_norm = _norm(weights["post_attention_layernorm.weight"], config)
        self.gate_up = _linear(weights["mlp.gate_proj.weight"], weights["mlp.up_proj.weight"])
        self.down = _linear(weights["mlp.down_proj.weight"])

    def forward(
        self, hidden: torch.Tensor, rotary: list[torch.Tensor], bias: torch.Tensor, past: list[torch.Tensor]
    ) -> tuple[torch.Tensor, torch.Tensor, list[torch.Tensor]]:
        """Heads that share keys are stacked as rows: attention is [photos, groups, heads in a group x tokens, seen]."""
        photos = hidden.shape[0]
        cosine, sine, quarter_turn = rotary
        projected = self.qkv(self.attention_norm(hidden)).unflatten(2, (-1, self.head_width)).transpose(1, 2)
        turning, values = projected.split([self.heads + self.groups, self.groups], dim=1)
        queries, keys = (turning * cosine + turning @ quarter_turn * sine).split([self.heads, self.groups], dim=1)
        if past:
            keys, values = torch.cat([past[0], keys], dim=2), torch.cat([past[1], values], dim=2)
        scores = queries.reshape(photos, self.groups, -1, self.head_width) @ keys.mT
        attention = (scores * self.head_width**-0.5 + bias).softmax(dim=-1)
        mixed = (attention @ values).reshape(photos, self.heads, -1, self.head_width).transpose(1, 2)
        hidden = hidden + self.out(mixed.flatten(2))
        gate, up = self.gate_up(self.mlp_norm(hidden)).chunk(2, dim=-1)
        return hidden + self.down(functional.silu(gate) * up), attention, [keys, values]


class Decoder(Exportable):
    def __init__(self, shown_heads: list[tuple[int, int]] | None = None) -> None:
        """`shown_heads` are the (layer, head) pairs whose attention is a word's map."""
        super().__init__()
        config = pretrained_config(SMOLVLM)["text_config"]
        prompt = Prompt()
        self.image_token, self.image_columns = prompt.image_token, prompt.image_columns
        self.shown_heads = shown_heads or []
        self.heads, self.groups = config["num_attention_heads"], config["num_key_value_heads"]
        self.head_width = config["head_dim"]

        def weights(name: str) -> dict[str, torch.Tensor]:
            return pretrained_weights(SMOLVLM, f"model.text_model.{name}.")

        self.embeddings = nn.Buffer(weights("embed_tokens")["weight"].half())
        self.layers = nn.ModuleList(Layer(weights(f"layers.{i}"), config) for i in range(config["num_hidden_layers"]))
        self.norm = _norm(weights("norm")["weight"], config)
        self.output = _linear(pretrained_weights(SMOLVLM, "lm_head.")["weight"])
        half = self.head_width // 2
        self.frequencies = nn.Buffer((config["rope_theta"] ** -(torch.arange(half) / half)).repeat(2))
        self.quarter_turn = nn.Buffer(torch.kron(torch.tensor([[0.0, 1.0], [-1.0, 0.0]]), torch.eye(half)))

    def states(
        self,
        tokens: torch.Tensor,
        added: torch.Tensor,
        positions: torch.Tensor,
        visible: torch.Tensor,
        *past: torch.Tensor,
    ) -> tuple[torch.Tensor, list[torch.Tensor], list[torch.Tensor]]:
        """Final states; each layer's attention to the photo, [photos, heads, tokens, cells]; and the grown cache.

        `tokens` and `positions` are [photos, tokens]. `added` is [photos, tokens, width]: the photo's features at image
        tokens, and elsewhere an addition to the token's embedding.
        `visible` is [photos, tokens, cached + tokens]. `past` alternates each layer's keys and values.
        """
        embedded = functional.embedding(tokens, self.embeddings).float()
        hidden = torch.where((tokens == self.image_token)[..., None], 0.0, embedded) + added
        angles = positions[:, None, :, None] * self.frequencies
        rotary = [angles.cos(), angles.sin(), self.quarter_turn]
        bias = torch.where(visible, 0.0, -1e9).repeat(1, self.heads // self.groups, 1)[:, None]
        looks, cache = [], []
        for index, layer in enumerate(self.layers):
            hidden, attention, present = layer(hidden, rotary, bias, list(past[2 * index : 2 * index + 2]))
            looks.append(attention.reshape(tokens.shape[0], self.heads, tokens.shape[1], -1)[..., self.image_columns])
            cache += present
        return self.norm(hidden), looks, cache

    def shown_attention(self, looks: list[torch.Tensor]) -> torch.Tensor:
        """The shown heads' mean. It sums to the share of their attention that goes to the photo."""
        return torch.stack([looks[layer][:, head] for layer, head in self.shown_heads]).mean(dim=0)

    def forward(self, read: torch.Tensor, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Next-token log-probabilities and attention at the flat token indices `read`, then the cache."""
        hidden, looks, cache = self.states(*inputs)
        log_probs = self.output(hidden.flatten(0, 1).index_select(0, read)).float().log_softmax(dim=-1)
        return log_probs, self.shown_attention(looks).flatten(0, 1).index_select(0, read), *cache

    def example_inputs(self) -> tuple[torch.Tensor, ...]:
        photos, tokens, cached = 2, 5, self.image_columns.stop + 2
        return (
            torch.arange(7),
            torch.zeros(photos, tokens, dtype=torch.long),
            torch.zeros(photos, tokens, self.embeddings.shape[1]),
            torch.zeros(photos, tokens, dtype=torch.long),
            torch.ones(photos, tokens, cached + tokens, dtype=torch.bool),
            *(torch.zeros(photos, self.groups, cached, self.head_width) for _ in range(2 * len(self.layers))),
        )

    def dynamic_shapes(self) -> tuple[Any, ...]:
        free = Dim.DYNAMIC
        per_token = {0: free, 1: free}
        cache = [{0: free, 2: free}] * (2 * len(self.layers))
        return {0: free}, (per_token, per_token, per_token, {0: free, 1: free, 2: free}, *cache)

    def eight_bit_parts(self) -> list[nn.Module]:
        return [self.layers, self.output]


def adapted_decoder(folder: str) -> Decoder:
    """The decoder with a checkpoint's low-rank updates added into its weights."""
    checkpoint = load_checkpoint(Path(folder), "studio")
    decoder = Decoder(checkpoint.settings["shown_heads"]).requires_grad_(False)
    for name, layer in decoder.layers.named_modules(prefix="layers"):
        if isinstance(layer, nn.Linear):
            down, up = (torch.from_numpy(checkpoint.weights[f"{name}.lora_{part}.weight"]) for part in "AB")
            layer.weight += checkpoint.settings["lora_scale"] * up @ down
    return decoder
