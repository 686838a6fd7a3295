"""The decoder for CUDA. Padding brings its inputs to a few shapes, so that recorded steps can be replayed."""

from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from core.runtime.torch_runner import TorchRunner

_FEWEST_ROWS = 4


class PaddedDecoder:
    """A `Runner` of `Decoder`. The cache that it returns is one tensor, [photos, tensors, groups, cached, width]."""

    def __init__(self, decoder: nn.Module, device: str) -> None:
        self._runner, self._device = TorchRunner(_StackedCache(decoder), device, replays=True), device

    def __call__(self, *inputs: Any) -> list[Any]:
        read, tokens, added, positions, visible, *cache = inputs
        past = torch.as_tensor(np.stack(cache, axis=1), device=self._device) if cache[1:] else cache[0]
        (photos, length), cached = tokens.shape, past.shape[3]
        shape, room = (_rounded_up(photos), _rounded_up(max(length, _FEWEST_ROWS))), _rounded_up(cached)
        seen = _padded(visible[..., :cached], *shape, room), _padded(visible[..., cached:], *shape, shape[1])
        rows = _rounded_up(max(len(read), _FEWEST_ROWS * shape[0]))
        log_probs, attention, new = self._runner(
            _padded(np.ravel_multi_index(divmod(read, length), shape), rows),
            *(_padded(values, *shape) for values in (tokens, added, positions)),
            np.concatenate(seen, axis=2),
            functional.pad(past, (0, 0, 0, room - cached, 0, 0, 0, 0, 0, shape[0] - photos)),
        )
        return [log_probs[: len(read)], attention[: len(read)], torch.cat([past, new[:photos, :, :, :length]], dim=3)]

    def numpy(self, output: Any) -> np.ndarray:
        return self._runner.numpy(output)


class _StackedCache(nn.Module):
    """Takes the cache as one tensor, and returns only what it gained."""

    def __init__(self, decoder: nn.Module) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        *others, past = inputs
        log_probs, attention, *cache = self.decoder(*others, *past.unbind(dim=1))
        return log_probs, attention, torch.stack([tensor[:, :, past.shape[3] :] for tensor in cache], dim=1)


def _rounded_up(size: int) -> int:
    """To a power of two."""
    return size and 1 << (size - 1).bit_length()


def _padded(values: np.ndarray, *sizes: int) -> np.ndarray:
    """With zeros, which in a mask hide what was added."""
    padded = np.zeros((*sizes, *values.shape[len(sizes) :]), values.dtype)
    padded[tuple(map(slice, values.shape))] = values
    return padded
