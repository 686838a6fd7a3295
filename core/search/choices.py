"""The order in which a search tries the next tokens. It seldom needs more than the first few."""

from collections.abc import Iterator

import numpy as np

from core.controls import Decoding


def likeliest_first(log_probs: np.ndarray) -> Iterator[int]:
    """Sorted a band at a time, because sorting a whole vocabulary takes longer than the model's step."""
    best = ceiling = float(log_probs[first := int(log_probs.argmax())])
    if best > -np.inf:
        yield first  # which is all that a greedy search asks for
    for floor in (best - 4, best - 8, best - 12, -np.inf):
        band = np.flatnonzero((log_probs > floor) & (log_probs <= ceiling))
        band = band[band != first]
        yield from band[np.argsort(-log_probs[band], kind="stable")].tolist()
        ceiling = floor


def sampled_first(log_probs: np.ndarray, decoding: Decoding, random: np.random.Generator) -> Iterator[int]:
    """The nucleus, drawn without replacement, and then the rest, in case a rule refuses all of it."""
    possible = np.flatnonzero(log_probs > -np.inf)
    if len(possible):
        order = possible[np.argsort(-log_probs[possible])]
        logits = (log_probs[order].astype(float) - log_probs[order[0]]) / decoding.temperature
        mass = np.exp(logits).cumsum()
        size = int(np.searchsorted(mass, decoding.top_p * mass[-1])) + 1
        yield from order[np.argsort(-logits[:size] - random.gumbel(size=size))].tolist()
        yield from order[size:].tolist()
