"""Write a batch of captions quickly, without the search and its controls."""

import torch
from torch import Tensor

from core.models.heads.head import Head, Memory, Trace, at
from core.models.heads.words import END
from core.training.heads.material import MOST_STEPS


@torch.no_grad()
def write_freely(head: Head, memory: Memory, rows: int, temperature: float = 0) -> Tensor:
    """Tokens, which are greedy at a temperature of 0."""
    writing = torch.ones(rows, dtype=torch.bool, device=head.device)

    def choose(_: int, trace: Trace) -> Tensor | None:
        nonlocal writing
        if not len(live := writing.nonzero()[:, 0]):
            return None
        log_probs = head.writable_log_probs(at(trace, live))
        chosen = draw(tempered(log_probs, temperature)) if temperature else log_probs.argmax(dim=1)
        tokens = torch.full_like(writing, END, dtype=torch.long).index_copy(0, live, chosen)
        writing = tokens != END
        return tokens

    return head.roll_out(memory, rows, MOST_STEPS, choose)[0]


def tempered(log_probs: Tensor, temperature: float) -> Tensor:
    """Unless a sample is scored by the odds that drew it, a bad one's cheapest cure is to favour the unknown word."""
    return (log_probs / temperature).log_softmax(dim=1)


def draw(log_probs: Tensor) -> Tensor:
    """One from each row. `multinomial` draws a random number for every word, which takes longer than the model."""
    mass = log_probs.detach().exp().cumsum(dim=1)
    return torch.searchsorted(mass, torch.rand_like(mass[:, -1:]) * mass[:, -1:])[:, 0]
