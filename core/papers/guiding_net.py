"""Learning to Guide Decoding (Jiang et al., 2018): one learned vector of the photo is read at every step."""

from torch import Tensor, nn

from core.models.heads.basis import Basis
from core.models.heads.head import Memory, Size, State, Trace
from core.models.heads.parts import ConceptDetector
from core.models.heads.review import THOUGHTS, WordRanker
from core.models.heads.views import GRID, WHOLE
from core.papers.show_attend_tell import Soft
from core.training.heads.paper import DETECTION, LONG_REWARDS, Paper
from core.training.heads.policy import GROUP
from core.training.heads.ranking import RANKED_CAPTIONS

_ATTRIBUTES_SHOWN = 10


class Guided(Soft):
    """The guide is its only thought."""

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.detector, self.ranker = ConceptDetector(basis, size), WordRanker(basis, size.width)
        self.from_cell = nn.Linear(basis.cell_width, size.width)
        self.from_attributes = nn.Linear(self.embeddings.shape[1], size.width, bias=False)
        self.guide_in = nn.Linear(size.width, size.width, bias=False)

    def look(self, views: Memory) -> Memory:
        chances = self.detector.chances(views[WHOLE])
        attributes = self.from_attributes(self.detector.meaning(chances))
        # Every cell is joined to the same attributes, so those can be added after the maximum.
        guide = self.from_cell(views[GRID]).max(dim=1).values + attributes
        shown = self.detector.likeliest(chances, _ATTRIBUTES_SHOWN)
        return super().look(views) | shown | {THOUGHTS: guide[:, None, None]}

    def begin(self, memory: Memory) -> State:
        return *super().begin(memory), self.guide_in(memory[THOUGHTS][:, 0, 0])

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        guide = state[-1]
        state, trace = super().step(memory, state[:-1], word + guide)
        return (*state, guide), trace


GUIDING = Paper(
    Guided,
    Size(2048, 512, 512),
    f"""\
`sat-soft`, with a guiding vector added to each word that it reads. The guide is the elementwise maximum, over the
grid, of a linear map of each cell and a detector's attributes. It is trained with the decoder, and a second loss
has it rank the captions' words above all others.

Departures: those of `sat-soft`. The attributes are content words, read through their frozen embeddings. The paper's
variant on a review network is not built. It adds a long stage of rewards, to show how far a small head can go: each
of {GROUP} samples is made likelier by as much as its CIDEr-D exceeds their mean. That flatters it, so the card also
gives its CIDEr before that stage.""",
    (DETECTION, RANKED_CAPTIONS, LONG_REWARDS),
    Size(hidden=176),
)
