"""Drive a head for the search."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from core.models.heads.head import Head, Memory
from core.models.heads.words import END
from core.search import Step


class HeadStepper:
    end_token = END

    @torch.inference_mode()
    def __init__(self, head: Head, memory: Memory) -> None:
        self._head, self._memory, self._state = head, memory, head.begin(memory)
        self._photos = torch.arange(len(self._state[0]), device=head.device)
        self._by_row = memory

    def start(self) -> Step:
        return self.advance(np.arange(len(self._photos)), np.full(len(self._photos), END))

    @torch.inference_mode()
    def advance(self, parents: np.ndarray, tokens: np.ndarray) -> Step:
        rows, words = (torch.tensor(own, device=self._head.device) for own in (parents, tokens))
        photos, state = self._photos[rows], tuple(part[rows] for part in self._state)
        if not torch.equal(photos, self._photos):
            self._photos, self._by_row = photos, _ByRow(self._memory, photos)
        self._state, trace = self._head.step(self._by_row, state, self._head.embed(words))
        return Step(self._head.writable_log_probs(trace).cpu().numpy())


class _ByRow(dict[str, Tensor]):
    """Beams differ in width, so each row gets its own copy of what the step reads of its photo's memory."""

    def __init__(self, memory: Memory, photos: Tensor) -> None:
        self._memory, self._photos = memory, photos

    def __missing__(self, name: str) -> Tensor:
        return self.setdefault(name, self._memory[name][self._photos])

    def __contains__(self, name: object) -> bool:
        return name in self._memory

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default
