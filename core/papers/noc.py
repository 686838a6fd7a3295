"""The Novel Object Captioner (Venugopalan et al., 2017): a classifier and a language model add their logits."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.models.heads.basis import Basis
from core.models.heads.head import FEATURES, Head, Memory, Size, State, Trace, for_each_row
from core.models.heads.parts import LOG_WORDS_OF_A_PHOTO, projection
from core.models.heads.views import WHOLE
from core.training.heads.material import Example
from core.training.heads.objectives import CrossEntropy
from core.training.heads.paper import CAPTIONS, Paper, Stage, labelled

SEEN = "seen"
"""The classifier's output, before it is read out through the embeddings."""
LABEL_WEIGHT, TEXT_WEIGHT = 0.05, 0.5


class Noc(Head):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.lstm = nn.LSTMCell(size.width, size.hidden)
        self.classifier = nn.Sequential(
            nn.Dropout(0.1),
            projection(basis.whole_width, 2 * size.hidden),
            nn.Linear(2 * size.hidden, self.embeddings.shape[1]),
        )
        self.label_bias = nn.Parameter(torch.tensor(basis.word_odds) + LOG_WORDS_OF_A_PHOTO)

    def look(self, views: Memory) -> Memory:
        return views | {SEEN: self.classifier(views[WHOLE])}

    def begin(self, memory: Memory) -> State:
        return *[memory[SEEN].new_zeros(len(memory[SEEN]), self.lstm.hidden_size)] * 2, memory[SEEN]

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        hidden, cell = self.lstm(word, state[:2])
        return (hidden, cell, state[2]), {FEATURES: hidden, SEEN: state[2]}

    def log_probs(self, trace: Trace) -> Tensor:
        """Without `SEEN`, the language model's own."""
        return self.read_out(self.word_out(self.drop(trace[FEATURES])) + trace.get(SEEN, 0), self.word_bias)


class ThreeLosses(CrossEntropy):
    """A withheld photo teaches the classifier its words, and its captions teach the language model, which is blind."""

    head: Noc

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        head, material = self.head, self.room.training
        memory, tokens, real = self.read(batch)
        trace = head.unroll(memory, tokens)
        labels = functional.linear(memory[SEEN], head.embeddings, head.label_bias).float()
        labelling = functional.binary_cross_entropy_with_logits(
            labels, material.words_used(batch).to(head.device), reduction="sum"
        )
        losses = {
            "labels": LABEL_WEIGHT * labelling / len(batch),
            "text": -TEXT_WEIGHT * head.true_log_probs({FEATURES: trace[FEATURES][real]}, tokens[real]).mean(),
        }
        paired = torch.tensor([example.photo not in material.withheld for example in batch], device=head.device)
        counted = real & for_each_row(paired, len(tokens))[:, None]
        return losses | (self.losses(trace, tokens, counted) if paired.any() else {})


NOC = Paper(
    Noc,
    Size(1000, 300),
    """\
A classifier scores every word for the photo, and a language model that never sees the photo scores every word for the
sentence so far. Their logits add. Three losses train them together: captions on paired photos, labels on all photos,
and language on all text. So it can name an object whose captions `--hold-out` kept from being paired.

Departures: a photo's labels are the words of its captions. The text is the training captions, withheld ones included.
The classifier's bias is left out of the sum, as the language model has the words' frequencies already.""",
    stages=(Stage(ThreeLosses, CAPTIONS.schedule, labelled),),
)
