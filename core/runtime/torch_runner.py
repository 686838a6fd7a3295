"""The GPU path: the torch module itself."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from core.runtime.replay import Replayed


class TorchRunner:
    def __init__(self, module: nn.Module, device: str, replays: bool = False) -> None:
        """`replays` is for a frozen module whose inputs come in few shapes. It takes effect on CUDA."""
        self._device = torch.device(device)
        self._module = module.to(self._device)
        is_cuda = self._device.type == "cuda"
        self._bfloat16 = is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        self._run = Replayed(self._forward, self._device) if replays and is_cuda else self._forward

    def __call__(self, *inputs: Any) -> list[Any]:
        return self._run([torch.as_tensor(value, device=self._device) for value in inputs])

    def numpy(self, output: Any) -> np.ndarray:
        return output.float().cpu().numpy()

    def _forward(self, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        with torch.no_grad(), torch.autocast("cuda", torch.bfloat16, enabled=self._bfloat16):
            outputs = self._module(*inputs)
        return list(outputs) if isinstance(outputs, tuple) else [outputs]
