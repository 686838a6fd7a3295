"""The GPU path: the torch module itself."""

from typing import Any

import numpy as np
import torch
from torch import nn


class TorchRunner:
    def __init__(self, module: nn.Module, device: str) -> None:
        self._device = torch.device(device)
        self._module = module.to(self._device)
        self._bfloat16 = self._device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)

    def __call__(self, *inputs: Any) -> list[Any]:
        with torch.no_grad(), torch.autocast("cuda", torch.bfloat16, enabled=self._bfloat16):
            outputs = self._module(*(torch.as_tensor(value, device=self._device) for value in inputs))
        return list(outputs) if isinstance(outputs, tuple) else [outputs]

    def numpy(self, output: Any) -> np.ndarray:
        return output.float().cpu().numpy()
