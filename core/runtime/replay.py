"""Record a function's kernels as a CUDA graph, and replay them. Launching a small model's takes longer than they do."""

from collections.abc import Callable, Sequence
from threading import Lock
from typing import NamedTuple

import torch
from cachetools import LRUCache

KEPT_BYTES = 1024**3
"""Of the recordings' own copies of their inputs."""

type Function = Callable[[Sequence[torch.Tensor]], list[torch.Tensor]]


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[torch.Tensor]
    outputs: list[torch.Tensor]


class Replayed:
    """One recording for each set of input shapes. Safe to share between threads."""

    def __init__(self, function: Function, device: torch.device) -> None:
        self._function, self._device, self._lock = function, device, Lock()
        self._recordings = LRUCache[tuple[torch.Size, ...], _Recording](KEPT_BYTES, lambda own: _bytes(own.inputs))

    def __call__(self, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        if _bytes(inputs) > KEPT_BYTES / 4:  # kernels of that size hide their own launch
            return self._function(inputs)
        shapes = tuple(tensor.shape for tensor in inputs)
        with self._lock, torch.cuda.device(self._device):
            if shapes not in self._recordings:
                self._recordings[shapes] = self._record([tensor.clone() for tensor in inputs])
            recording = self._recordings[shapes]
            for own, given in zip(recording.inputs, inputs, strict=True):
                own.copy_(given)
            recording.graph.replay()
            # Recordings share their working memory, so the next may write over these.
            return [tensor.clone() for tensor in recording.outputs]

    def _record(self, inputs: list[torch.Tensor]) -> _Recording:
        self._function(inputs)  # libraries set themselves up on a first call, which cannot be recorded
        pool = next((other.graph.pool() for other in self._recordings.values()), None)
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), pool, capture_error_mode="thread_local"):
            return _Recording(graph, inputs, self._function(inputs))


def _bytes(tensors: Sequence[torch.Tensor]) -> int:
    return sum(tensor.nbytes for tensor in tensors)
