"""StyleNet (Gan et al., 2017): the LSTM's input matrices are factored, and only the middle factor has a style."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import FEATURES, STYLE, Head, Memory, Size, State, Trace
from core.models.heads.parts import FirstState, lstm_state
from core.models.heads.views import WHOLE
from core.training.heads.material import StyledExample, padded_in_style
from core.training.heads.objectives import Classroom, SideLesson
from core.training.heads.paper import CAPTIONS, STYLES, Paper, Stage, styled
from core.training.heads.styles import style_facts

_GATES, _PHOTOS = 4, 20
_NOISE = 0.3  # as a share of the spread of photos: the more there is, the more a style learns to forget its first state


class StyleNet(Head):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.first_state, self.photo_width = FirstState(basis, size), basis.whole_width
        self.before = nn.Linear(size.width, _GATES * size.attention, bias=False)
        self.factors = nn.ParameterList(torch.eye(size.attention).repeat(_GATES, 1, 1) for _ in self.styles)
        self.after = nn.Parameter(torch.randn(_GATES, size.attention, size.hidden) / size.attention**0.5)
        self.recurrence = nn.Linear(size.hidden, _GATES * size.hidden)

    def begin(self, memory: Memory) -> State:
        hidden, cell = self.first_state(memory)
        return hidden, cell, memory.get(STYLE, torch.full((len(hidden),), len(self.styles) - 1, device=self.device))

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        hidden, cell, style = state
        inputs = self.before(word).unflatten(1, (_GATES, -1)).transpose(0, 1)
        first, *others = style.unique().tolist()
        factored = inputs @ self.factors[first]
        for number in others:
            factored = (inputs @ self.factors[number]).where(style[:, None] == number, factored)
        hidden, cell = lstm_state((factored @ self.after).transpose(0, 1).flatten(1) + self.recurrence(hidden), cell)
        return (hidden, cell, style), {FEATURES: hidden}


class TwoTasks(SideLesson):
    head: StyleNet

    def __init__(self, head: StyleNet, room: Classroom) -> None:
        super().__init__(head, room)
        self.train_only(head.factors, head.word_out, head.word_bias)
        for factor in head.factors:
            factor.data.copy_(head.factors[-1])

    def forward(self, batch: Sequence[StyledExample]) -> dict[str, Tensor]:
        paired = self.room.training.examples
        memory, tokens, real = self.read([paired[own] for own in torch.randint(len(paired), (_PHOTOS,)).tolist()])
        return self.losses(self.head.unroll(memory, tokens), tokens, real) | {"language": self.language_loss(batch)}

    def language_loss(self, batch: Sequence[StyledExample]) -> Tensor:
        """From text alone. A random vector stands where the photo would."""
        head = self.head
        styles, tokens, real = padded_in_style(batch, head.device)
        noise = _NOISE * torch.randn(len(batch), head.photo_width, device=head.device)
        return self.losses(head.unroll({WHOLE: noise, STYLE: styles}, tokens), tokens, real)["words"]


_BY_STYLE = replace(STYLES, epochs=4, learning_rate=6e-3, length=lambda example: (example.style, example.length()))
STYLENET = Paper(
    StyleNet,
    Size(512, 300, 512),
    """\
Each gate of the LSTM reads the last word through a product U S V. Only S belongs to a style. There are two tasks:
to caption photos with the factual S, and to model a style's text with its own S, from a random first state and with no
photo. To caption in a style, its S is put in.

Departures: captioning is learned first, and each S then starts from the factual one. After that, a step takes both
tasks together, and of what is shared only the output layer learns: a recurrence that models text alone comes to forget
the photo. The photo sets the first state.""",
    stages=(CAPTIONS, Stage(TwoTasks, _BY_STYLE, styled)),
    small_size=Size(attention=96),
    facts=style_facts,
)
