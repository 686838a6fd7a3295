"""SentiCap (Mathews et al., 2016): a switch mixes a factual stream and a sentimental one, word by word."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.models.heads.basis import Basis
from core.models.heads.head import FEATURES, GATE, STYLE, Memory, Size, State, Trace, at
from core.models.heads.parts import WholePhoto, pick
from core.models.heads.views import WHOLE
from core.papers.show_tell import SHOW_TELL, ShowTell
from core.training.heads.material import StyledExample
from core.training.heads.objectives import Classroom, SideLesson
from core.training.heads.paper import CAPTIONS, STYLES, Stage, styled
from core.training.heads.styles import BORROWING, style_facts

SWITCH, MEANING = "switch", "meaning"
"""The gate's log-odds, and the sentimental stream's output."""
MARKED_WEIGHT, SWITCH_WEIGHT, DRIFT_WEIGHT = 1, 0.5, 1e-2


class Stream(nn.Module):
    """It has the layers of `ShowTell`, by the same names."""

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__()
        self.photo, self.lstm = WholePhoto(basis, size.width), nn.LSTMCell(size.width, size.hidden)
        self.word_out = nn.Linear(size.hidden, basis.embeddings.shape[1], bias=False)
        self.word_bias = nn.Parameter(torch.tensor(basis.word_odds))


class SentiCap(ShowTell):
    """Itself the factual stream."""

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.streams: Sequence[Stream] = nn.ModuleList(Stream(basis, size) for _ in self.styles[:-1])  # type: ignore[assignment]
        self.switches = nn.ModuleList(nn.Linear(2 * size.hidden, 1) for _ in self.streams)

    def begin(self, memory: Memory) -> State:
        if STYLE not in memory:
            return super().begin(memory)
        firsts = [torch.stack(stream.lstm(stream.photo(memory[WHOLE])), dim=1) for stream in self.streams]
        return *super().begin(memory), *pick(firsts, memory[STYLE]).unbind(dim=1), memory[STYLE]

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        factual, trace = super().step(memory, state[:2], word)
        if STYLE not in memory:
            return factual, trace
        style = state[4]
        hidden, cell = pick([torch.stack(own.lstm(word, state[2:4]), dim=1) for own in self.streams], style).unbind(
            dim=1
        )
        switch = pick([own(torch.cat([trace[FEATURES], hidden], dim=1))[:, 0] for own in self.switches], style)
        switch = switch.float().masked_fill(style == len(self.streams), -torch.inf)
        meaning = pick([own.word_out(self.drop(hidden)) for own in self.streams], style)
        return (*factual, hidden, cell, style), trace | {
            SWITCH: switch,
            GATE: switch.sigmoid(),
            MEANING: meaning,
            STYLE: style,
        }

    def log_probs(self, trace: Trace) -> Tensor:
        if SWITCH not in trace:
            return super().log_probs(trace)
        biases, switch = torch.stack([own.word_bias for own in self.streams]), trace[SWITCH][:, None]
        sentimental = self.read_out(trace[MEANING], biases[trace[STYLE].clamp(max=len(biases) - 1)])
        return torch.logaddexp(
            functional.logsigmoid(-switch) + super().log_probs(trace), functional.logsigmoid(switch) + sentimental
        )


class Switching(SideLesson):
    head: SentiCap

    def __init__(self, head: SentiCap, room: Classroom) -> None:
        super().__init__(head, room)
        for stream in head.streams:
            stream.load_state_dict(head.state_dict(), strict=False)
        self.train_only(*head.streams, head.switches)

    def forward(self, batch: Sequence[StyledExample]) -> dict[str, Tensor]:
        head, (memory, tokens, real) = self.head, self.read_styled(batch)
        trace = at(head.unroll(memory, tokens), real)
        marks = [[token in own.marked for token in row] for own, row in zip(batch, tokens.tolist(), strict=True)]
        marked = torch.tensor(marks, device=head.device)[real].float()
        switching = functional.binary_cross_entropy_with_logits(trace[SWITCH], marked, reduction="none")
        weights = 1 + MARKED_WEIGHT * marked
        drift = [
            (own - head.get_parameter(name)).square().sum()
            for stream in head.streams
            for name, own in stream.named_parameters()
        ]
        return {
            "words": -(weights * head.true_log_probs(trace, tokens[real])).mean(),
            "switch": SWITCH_WEIGHT * (weights * switching).mean(),
            "drift": DRIFT_WEIGHT / 2 * torch.stack(drift).sum(),
        }


SENTICAP = replace(
    SHOW_TELL,
    head=SentiCap,
    method=f"""\
`show-tell` is trained, frozen, and copied for each sentiment. A copy learns from captions whose sentimental words are
marked, while a penalty keeps it near the original. Before each word, a switch reads both streams' states and mixes
their probabilities. Its share for the sentimental stream is the gate that each word shows.

Departures: the sentiments share one factual stream. {BORROWING}
Where no words are marked, those that the style uses far more than other captions do are.""",
    stages=(CAPTIONS, Stage(Switching, STYLES, styled)),
    facts=style_facts,
)
