"""A decoder without recurrence (Aneja et al., 2018)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import weight_norm

from core.models.heads.parts import scaled_attention

LAYERS, KERNEL = 3, 5
_DROPOUT = 0.1


class MaskedConvolutions(nn.Module):
    """Gated linear units, attention and residual connections. A whole sentence and a single step take the same path."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width, self.drop = width, nn.Dropout(_DROPOUT)
        self.layers = nn.ModuleList(weight_norm(nn.Linear(KERNEL * width, 2 * width)) for _ in range(LAYERS))
        self.queries = nn.ModuleList(nn.Linear(width, width) for _ in range(LAYERS))

    def blank(self, like: Tensor) -> list[Tensor]:
        """What each layer has read before a sentence begins, for each row of `like`."""
        return [like.new_zeros(len(like), KERNEL - 1, self.width)] * LAYERS

    def forward(self, inputs: Tensor, past: Sequence[Tensor], cells: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
        """For [rows, steps]: outputs, and the first layer's attention to the cells. Then what they last read."""
        latest, looks = [], []
        for layer, query, before in zip(self.layers, self.queries, past, strict=True):
            read = torch.cat([before, self.drop(inputs)], dim=1)
            latest.append(read[:, 1 - KERNEL :])
            windows = torch.cat([read[:, start : start + inputs.shape[1]] for start in range(KERNEL)], dim=2)
            gated = functional.glu(layer(windows))
            looks.append(scaled_attention(query(gated), cells))
            inputs = inputs + gated + (looks[-1] @ cells).view_as(gated)
        return inputs, looks[0].view(*inputs.shape[:2], -1), latest
