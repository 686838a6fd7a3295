"""What a paper's model has to say for itself. Training and the search drive it through these methods alone.

Rows are captions. Each photo has the same number of them, next to each other, and they share the photo's memory.
"""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from core.controls import Steering
from core.models.heads.basis import Basis
from core.models.heads.words import END, UNKNOWN

type Memory = dict[str, Tensor]
"""A row for each photo. `CONCEPTS` and `CONCEPT_CHANCES`, if there, are shown to users."""
type State = tuple[Tensor, ...]
type Trace = dict[str, Tensor]
"""What a step leaves behind. Only `FEATURES` is required; the other names below are shown to users."""

FEATURES = "features"
"""What the next word is read from."""
ATTENTION, PLACE = "attention", "place"
"""Weights over the head's `places`, and the one that it chose. Below 0, it chose none."""
GATE = "gate"
CONCEPT = "concept"
"""The token of the detected word that it leaned on most."""
CONCEPTS, CONCEPT_CHANCES = "concepts", "concept_chances"
RECALLED = "recalled"
"""In the memory, the tokens of the captions that it recalled."""
STYLE, FACTUAL = "style", "factual"
"""In the memory of a head with styles, the number of each photo's. The last is factual, as is a memory without."""
MOST_STEPS = 22
"""Longer captions are learned up to here, with no end."""
_DROPOUT = 0.15


class Size(NamedTuple):
    hidden: int = 192
    width: int = 128
    """Of words and cells, as the head reads them."""
    attention: int = 64
    """In a Transformer, of each head."""
    depth: int = 2
    """A Transformer's layers, or a reviewer's steps."""


class Lesson(NamedTuple):
    """A batch of captions, as the head has just read them. Tensors are [rows, steps, ...]."""

    trace: Trace
    real: Tensor
    """False for padding."""
    log_probs: Tensor
    """Of each true word, and 0 for padding."""


class Head(nn.Module):
    views: ClassVar[tuple[str, ...]] = ()
    """What it needs of a photo beside the whole."""
    places: ClassVar[str | None] = None
    """The view that `ATTENTION` and `PLACE` refer to."""
    most_steps: ClassVar[int] = MOST_STEPS

    def __init__(self, basis: Basis, size: Size, features: int | None = None) -> None:
        """`features` is their width, if that is not the hidden size."""
        super().__init__()
        self.styles: Sequence[str] = basis.facts.get("styles", ())
        self.embeddings = nn.Buffer(torch.from_numpy(basis.embeddings), persistent=False)
        self.word_in = nn.Linear(self.embeddings.shape[1], size.width, bias=False)
        self.word_out = nn.Linear(features or size.hidden, self.embeddings.shape[1], bias=False)
        self.word_bias = nn.Parameter(torch.tensor(basis.word_odds))
        self.drop = nn.Dropout(_DROPOUT)

    @property
    def device(self) -> torch.device:
        return self.embeddings.device

    def look(self, views: Memory) -> Memory:
        """Whatever can be worked out before the first word."""
        return views

    def steer(self, memory: Memory, ways: Sequence[Steering]) -> Memory:
        """Take in the controls that the head was trained to follow. The search enforces the rest."""
        if not self.styles:
            return memory
        return memory | {STYLE: torch.tensor([self.styles.index(way.style) for way in ways]).to(self.device)}

    def begin(self, memory: Memory) -> State:
        """A row for each photo."""
        raise NotImplementedError

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        """`word` is the last one, embedded."""
        raise NotImplementedError

    def penalties(self, lesson: Lesson) -> dict[str, Tensor]:
        """The paper's terms beside cross-entropy, summed over the batch."""
        return {}

    def embed(self, tokens: Tensor) -> Tensor:
        return self.word_in(self.embeddings[tokens])

    def embed_before(self, tokens: Tensor) -> Tensor:
        """The word that is read as each of `tokens` is written."""
        return self.embed(functional.pad(tokens[:, :-1], (1, 0), value=END))

    def log_probs(self, trace: Trace) -> Tensor:
        """[rows, vocabulary]."""
        return self.read_out(self.word_out(self.drop(trace[FEATURES])), self.word_bias)

    def read_out(self, meanings: Tensor, bias: Tensor) -> Tensor:
        """Words are read out through their frozen embeddings."""
        return torch.addmm(bias, meanings, self.embeddings.T).float().log_softmax(dim=-1)

    def true_log_probs(self, trace: Trace, tokens: Tensor) -> Tensor:
        """[rows]: what training raises."""
        return -functional.nll_loss(self.log_probs(trace), tokens, reduction="none")

    def unroll(self, memory: Memory, tokens: Tensor) -> Trace:
        """[rows, steps, ...]: the step at which each of `tokens` is written, given the true ones before it."""
        state, traces = self.begin_rows(memory, len(tokens)), []
        for word in self.embed_before(tokens).unbind(dim=1):
            state, trace = self.step(memory, state, word)
            traces.append(trace)
        return _stacked(traces)

    def explain(self, memory: Memory, tokens: Tensor) -> Trace:
        """The trace that users see of a finished caption."""
        return self.unroll(memory, tokens)

    def roll_out(
        self, memory: Memory, rows: int, steps: int, choose: Callable[[int, Trace], Tensor | None]
    ) -> tuple[Tensor, Trace]:
        """Like `unroll`, but `choose` picks each step's tokens, or None to stop. Also returns those tokens."""
        state, chosen, traces = self.begin_rows(memory, rows), [self.embeddings.new_full((rows,), END).long()], []
        for number in range(steps):
            state, trace = self.step(memory, state, self.embed(chosen[-1]))
            if (tokens := choose(number, trace)) is None:
                break
            chosen.append(tokens)
            traces.append(trace)
        return torch.stack(chosen[1:], dim=1), _stacked(traces)

    def writable_log_probs(self, trace: Trace) -> Tensor:
        """No caption holds the unknown word."""
        log_probs = self.log_probs(trace)
        return log_probs.index_fill(1, torch.tensor([UNKNOWN], device=log_probs.device), -torch.inf)

    def remember(self, views: np.ndarray) -> Memory:
        return self.look(self.tensors(views))

    def tensors(self, views: np.ndarray) -> Memory:
        """From an array of the viewer's records."""
        return {name: torch.tensor(views[name], device=self.device).float() for name in views.dtype.names or ()}

    def begin_rows(self, memory: Memory, rows: int) -> State:
        return tuple(for_each_row(part, rows) for part in self.begin(memory))


def padded(rows: Sequence[Sequence[int]], device: torch.device | str) -> tuple[Tensor, Tensor]:
    """[rows, steps] tokens, and which are real."""
    steps = max(1, *map(len, rows))
    tokens = torch.tensor([[*row, *[-1] * (steps - len(row))] for row in rows], device=device)
    return tokens.clamp(min=END), tokens >= 0


def up_to_end(tokens: Tensor) -> Tensor:
    """Which of [rows, steps] tokens are real: the first end token is."""
    ends = tokens == END
    return ends.cumsum(dim=1) == ends


def for_each_row(by_photo: Tensor, rows: int) -> Tensor:
    return by_photo.repeat_interleave(rows // len(by_photo), dim=0)


def at(trace: Trace, index: Tensor | list[int] | int) -> Trace:
    """Some rows, or some steps, of a trace or a memory."""
    return {name: values[index] for name, values in trace.items()}


def _stacked(traces: Sequence[Trace]) -> Trace:
    return {name: torch.stack([trace[name] for trace in traces], dim=1) for name in traces[0]}
