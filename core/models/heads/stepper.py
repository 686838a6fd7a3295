"""Drive a head for the search."""

import numpy as np
import torch

from core.models.heads.head import Head, Memory
from core.models.heads.words import END
from core.search import Step


class HeadStepper:
    end_token = END

    @torch.inference_mode()
    def __init__(self, head: Head, memory: Memory) -> None:
        self._head, self._memory, self._state = head, memory, head.begin(memory)

    def start(self) -> Step:
        photos = len(self._state[0])
        return self.advance(np.arange(photos), np.full(photos, END))

    @torch.inference_mode()
    def advance(self, parents: np.ndarray, tokens: np.ndarray) -> Step:
        """Beams differ in width, so each row gets its own copy of its photo's memory."""
        device = self._state[0].device
        rows, word = torch.tensor(parents, device=device), self._head.embed(torch.tensor(tokens, device=device))
        self._memory = {name: values[rows] for name, values in self._memory.items()}
        self._state, trace = self._head.step(self._memory, tuple(part[rows] for part in self._state), word)
        return Step(self._head.writable_log_probs(trace).cpu().numpy())
