"""Write a batch of captions quickly, without the search and its controls."""

import torch
from torch import Tensor

from core.models.heads.head import Head, Memory, Trace, at
from core.models.heads.words import END

FREE = -1


@torch.no_grad()
def write_freely(head: Head, memory: Memory, rows: int, temperature: float = 0, given: Tensor | None = None) -> Tensor:
    """Tokens, which are greedy at a temperature of 0. Rows begin with those `given`, up to the first that is `FREE`."""
    writing = torch.ones(rows, dtype=torch.bool, device=head.device)

    steps = max(head.most_steps, 0 if given is None else given.shape[1])
    plan = torch.full((rows, steps), FREE, device=head.device)
    if given is not None:
        plan[:, : given.shape[1]] = given

    def choose(step: int, trace: Trace) -> Tensor | None:
        nonlocal writing
        if not writing.any():
            return None
        live = (writing & (plan[:, step] == FREE)).nonzero()[:, 0]
        log_probs = head.writable_log_probs(at(trace, live))
        chosen = draw(tempered(log_probs, temperature)) if temperature else log_probs.argmax(dim=1)
        tokens = plan[:, step].where(writing, END).index_copy(0, live, chosen)
        writing = tokens != END
        return tokens

    return head.roll_out(memory, rows, steps, choose)[0]


def tempered(log_probs: Tensor, temperature: float) -> Tensor:
    """Unless a sample is scored by the odds that drew it, a bad one's cheapest cure is to favour the unknown word."""
    return (log_probs / temperature).log_softmax(dim=1)


def draw(log_probs: Tensor) -> Tensor:
    """One from each row. `multinomial` draws a random number for every word, which takes longer than the model."""
    mass = log_probs.detach().exp().cumsum(dim=1)
    return torch.searchsorted(mass, torch.rand_like(mass[:, -1:]) * mass[:, -1:])[:, 0]
