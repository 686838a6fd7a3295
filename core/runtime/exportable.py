"""What the CPU runtime needs to know about a torch module."""

from typing import Any

import torch
from torch import nn


class Exportable(nn.Module):
    def example_inputs(self) -> tuple[torch.Tensor, ...]:
        raise NotImplementedError

    def dynamic_shapes(self) -> tuple[Any, ...] | None:
        """The inputs' free dimensions, as `torch.export` takes them."""
        return None

    def eight_bit_parts(self) -> list[nn.Module]:
        """The submodules whose linear layers may run in 8 bits."""
        return []
