"""NeuralTalk (Karpathy and Fei-Fei, 2015): a plain RNN, and a model that aligns its words with regions."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import FEATURES, PLACE, Head, Memory, Size, State, Trace
from core.models.heads.parts import WholePhoto, present_regions, read_padded
from core.models.heads.views import REGIONS, WHOLE
from core.models.heads.words import END
from core.training.heads.material import Example, padded_captions
from core.training.heads.objectives import Classroom
from core.training.heads.paper import CAPTIONS, Paper, Stage
from core.training.heads.ranking import two_way_hinge
from core.training.objective import Objective

_REGIONS = 20
_SAME_REGION_BONUS = 0.1
_GENTLE = replace(CAPTIONS.schedule, learning_rate=1.2e-3)  # nothing bounds a ReLU network's state


class Alignment(nn.Module):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__()
        self.region = nn.Linear(basis.cell_width, size.width)
        self.rnn = nn.RNN(basis.embeddings.shape[1], size.width // 2, nonlinearity="relu", bidirectional=True)
        self.word = nn.Linear(size.width, size.width)

    def forward(self, views: Memory, words: Tensor, real: Tensor) -> Tensor:
        """[photos, sentences, words, regions]: v . s."""
        read, _ = read_padded(self.rnn, words, real)
        regions, present = self.region(views[REGIONS][:, :_REGIONS]), present_regions(views)[:, None, None, :_REGIONS]
        matches = torch.einsum("prd,swd->pswr", regions, self.word(read).relu()) / regions.shape[-1] ** 0.5
        return matches.masked_fill(~present, -torch.inf)


def sentence_scores(matches: Tensor, real: Tensor) -> Tensor:
    """[photos, sentences]: each word counts its best region."""
    return (matches.amax(dim=-1) * real).sum(dim=-1)


def phrase_regions(matches: Tensor, bonus: float) -> Tensor:
    """[words, regions] to each word's region, with a bonus for keeping the last word's (Viterbi's algorithm)."""
    staying = bonus * torch.eye(matches.shape[1], device=matches.device)
    best, pointers = matches[0], []
    for own in matches[1:]:
        before, pointer = (best[:, None] + staying).max(dim=0)
        best = before + own
        pointers.append(pointer)
    path = [best.argmax()]
    for pointer in reversed(pointers):
        path.append(pointer[path[-1]])
    return torch.stack(path[::-1])


class NeuralTalk(Head):
    views = (REGIONS,)
    places = REGIONS

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.photo, self.alignment = WholePhoto(basis, size.hidden), Alignment(basis, size)
        self.input, self.recurrence = nn.Linear(size.width, size.hidden), nn.Linear(size.hidden, size.hidden, False)
        # Some units start by keeping their value, or the photo would be forgotten within a few words.
        self.recurrence.weight.data = torch.linspace(0, 1.5, size.hidden).clamp(max=1).diag()
        self.input.weight.data *= 0.3

    def begin(self, memory: Memory) -> State:
        """The state is what the next step adds to its word: the photo at first, and W h from then on."""
        return (self.photo(memory[WHOLE]),)

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        hidden = torch.relu(self.input(word) + state[0])
        return (self.recurrence(hidden),), {FEATURES: hidden}

    def explain(self, memory: Memory, tokens: Tensor) -> Trace:
        places, real = torch.zeros_like(tokens), tokens != END
        matches = self.alignment(memory, self.embeddings[tokens], real)
        for row, own in enumerate(real):
            places[row, own] = phrase_regions(matches[row, row, own], _SAME_REGION_BONUS)
        return {PLACE: places}


class RankPairs(Objective):
    """A photo and its own sentence outscore every other pairing by a margin of 1."""

    def __init__(self, head: Head, room: Classroom) -> None:
        super().__init__()
        self.head, self._material = head, room.training

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        tokens, _ = padded_captions(batch, self.head.device, each=1)
        views, real = self.head.remember(self._material.views_of(batch)), tokens != END
        scores = sentence_scores(self.head.get_submodule("alignment")(views, self.head.embeddings[tokens], real), real)
        return {"ranking": two_way_hinge(scores, margin=1)}


NEURALTALK = Paper(
    NeuralTalk,
    Size(512, 1024),
    f"""\
A plain ReLU network writes the caption, with the photo as a bias on its first step alone. A second model, trained by
a ranking loss, matches each word with one of {_REGIONS} regions, and a chain joins the matches into phrases.
Those are the words' boxes. The writer never sees them, so they are not attention.

Departures: DETR's boxes, pooled from the grid, stand in for R-CNN's detections. No second generator is trained on
the aligned phrases. The recurrent matrix starts as a diagonal one, and learns at a lower rate than the other
heads do.""",
    stages=(Stage(RankPairs, replace(_GENTLE, name="alignment", epochs=5)), CAPTIONS._replace(schedule=_GENTLE)),
    small_size=Size(hidden=448),
)
