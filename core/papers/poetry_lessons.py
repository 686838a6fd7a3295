"""How `poetry` learns: its embedding, then poems, and then from its two discriminators."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import batched, groupby

import numpy as np
import torch
from torch import Tensor, nn

from core.datasets import Sample
from core.errors import DatasetError
from core.metrics.report import DISTINCT, distinct_figure
from core.models.heads.critics import GENERATED
from core.models.heads.head import Memory, Size, for_each_row
from core.models.heads.views import WHOLE
from core.models.heads.words import UNKNOWN
from core.papers.poetry import DISORDERED, POETIC, PROSAIC, RELEVANCE_WEIGHT, PoemCaptioner, Poet
from core.papers.poetry_pairs import LINES, poems_and_photos
from core.training.heads.figures import Figures, dev_captions
from core.training.heads.material import Example, Material, Photo, one_of, padded_texts, several_of
from core.training.heads.objectives import Classroom, SideLesson, classified, pairing_loss
from core.training.heads.paper import CONTEST, MATCHING, TEXTS, Facts, Paper, Stage, Survey, texts
from core.training.heads.policy import GroupCritical
from core.training.heads.ranking import two_way_hinge
from core.training.heads.sampling import write_freely

RETRIEVED, TEMPERATURE = 3, GroupCritical.temperature
_MARGIN, _AT_ONCE = 0.2, 1000


class Embed(SideLesson):
    head: Poet

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        head = self.head
        tokens = padded_texts([one_of(own.captions) for own in batch], head.device, head.most_steps)
        photos = head.embedding.of_photos(self.room.training.wholes_of(batch, head.device))
        return {"ranking": two_way_hinge((photos @ head.embedding.of_texts(tokens).T).float(), _MARGIN)}


class WritePoems(SideLesson):
    """Every poem of the corpus is paired: with its own photo if it has one, and with those that the embedding finds."""

    head: Poet

    def __init__(self, head: Poet, room: Classroom) -> None:
        super().__init__(head, room)
        self.photos_of = dict(zip(map(tuple, room.texts), self._retrieved(), strict=True))
        for own in room.training.examples:
            for poem in own.captions:
                self.photos_of[tuple(poem)] += [own.photo] * RETRIEVED

    def forward(self, batch: Sequence[list[int]]) -> dict[str, Tensor]:
        return self.text_losses(self.with_photos(batch), self.padded(batch))

    def with_photos(self, poems: Sequence[list[int]]) -> Memory:
        return self.remember([Photo(one_of(self.photos_of[tuple(poem)])) for poem in poems])

    def padded(self, poems: Sequence[list[int]]) -> Tensor:
        return padded_texts(poems, self.head.device, self.head.most_steps)

    @torch.no_grad()
    def _retrieved(self) -> list[list[int]]:
        embedding, material = self.head.embedding.eval(), self.room.training
        photos = embedding.of_photos(material.wholes_of([*map(Photo, range(len(material.samples)))], self.head.device))
        poems = (embedding.of_texts(self.padded(own)) for own in batched(self.room.texts, _AT_ONCE, strict=False))
        return [row for own in poems for row in (own @ photos.T).topk(min(RETRIEVED, len(photos))).indices.tolist()]


class Discriminate(WritePoems):
    @property
    def _line_break(self) -> int:
        assert self.room.training.vocabulary.line_break is not None
        return self.room.training.vocabulary.line_break

    def forward(self, batch: Sequence[list[int]]) -> dict[str, Tensor]:
        """The unknown word would give real texts away, so they go without it."""
        head, memory = self.head.eval(), self.with_photos(batch)
        written = write_freely(head, memory, len(batch), TEMPERATURE)
        poems = [[token for token in poem if token != UNKNOWN] for poem in batch]
        real, prose = self.padded(poems), several_of(self.room.prose, len(batch))
        styles = {POETIC: real, GENERATED: written, DISORDERED: self.padded(self.disordered(poems))}
        styles[PROSAIC] = self.padded([*map(self.set_in_lines, prose, poems, strict=True)])
        return {
            "pairs": pairing_loss(head.pair_critic, memory[WHOLE], real, written),
            "styles": classified({kind: head.style_critic(own) for kind, own in styles.items()}),
        }

    def disordered(self, poems: Sequence[list[int]]) -> list[list[int]]:
        """Each as many random lines as it has."""
        mark = self._line_break
        lines = [[*line] for poem in poems for is_mark, line in groupby(poem, lambda own: own == mark) if not is_mark]
        drawn = (several_of(lines or [[]], poem.count(mark) + 1) for poem in poems)
        return [[token for line in own for token in (mark, *line)][1:] for own in drawn]

    def set_in_lines(self, prose: list[int], poem: list[int]) -> list[int]:
        """In the poem's shape, or the breaks alone would tell them apart."""
        mark, words = self._line_break, (token for token in prose if token != UNKNOWN)
        return [token for own in poem if (token := own if own == mark else next(words, None)) is not None]


class Policy(GroupCritical):
    head: Poet
    relevance_weight = RELEVANCE_WEIGHT

    def earned(self, memory: Memory, tokens: Tensor, samples: Sequence[Sample]) -> np.ndarray:
        rewards = self.head.reward(for_each_row(memory[WHOLE], len(tokens)), tokens, self.relevance_weight)
        return rewards.reshape(len(samples), -1).cpu().numpy()


class Contest(Discriminate):
    def __init__(self, head: Poet, room: Classroom) -> None:
        super().__init__(head, room)
        self.policy = Policy(head, room)

    def quicker(self) -> Iterable[nn.Parameter]:
        return *self.head.pair_critic.parameters(), *self.head.style_critic.parameters()

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:  # type: ignore[override]
        poems = several_of(self.room.texts, 2 * len(batch))
        return self.policy(batch) | super().forward(poems) | WritePoems.forward(self, poems)


def check_lines(survey: Survey) -> Facts:
    if survey.material.vocabulary.line_break is None:
        raise DatasetError("That basis was not made from poems. Leave out --basis, and the head gets its own")
    return {}


def poem_figures(captioner: PoemCaptioner, dev: Material) -> Figures:
    return {DISTINCT: distinct_figure([poem.text for poem in dev_captions(captioner, dev)])}


POETRY = Paper(
    Poet,
    Size(512, 512),
    f"""\
An embedding of photos and poems is trained by a two-way ranking loss, and pairs the rest of the corpus with photos. A
GRU learns to write those poems from the photo's embedding. Then it earns {RELEVANCE_WEIGHT} of one discriminator's
verdict, that poem and photo belong together, and the rest of another's, that it is a poem and not random lines, prose
or a generated one.

It reads MultiM-Poem, but that set's photos were not at hand. The shipped weights learn its poems (Liu et al., 2018)
with model-labelled pairs: MiniLM gives each stanza the photo whose captions are nearest in meaning. No person chose a
pair. The prose is the image paragraphs of Krause et al. (2017).

Departures: a poem is a stanza of up to {LINES} lines. One vector stands in for the object, scene and sentiment CNNs,
and a mean of words for skip-thought vectors. Retrieval finds photos for each poem, and not poems for each photo. The
GRU reads the embedding at every step. The baseline is the mean of a photo's samples, and cross-entropy goes on beside
the rewards.""",
    (
        Stage(Embed, replace(MATCHING, name="embedding", epochs=30, batch_size=100, weight_decay=0.1)),
        Stage(WritePoems, replace(TEXTS, name="poems", epochs=10, batch_size=64), texts),
        Stage(Discriminate, replace(MATCHING, name="discriminators", epochs=2, fewest_steps=0, batch_size=64), texts),
        Stage(Contest, replace(CONTEST, epochs=1, batch_size=16)),
    ),
    Size(hidden=256),
    check_lines,
    options=("text", "prose"),
    sources=poems_and_photos,
    figures=poem_figures,
)
