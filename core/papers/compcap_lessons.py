"""How each of CompCap's modules learns, from captions that are cut at their noun phrases."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from core.errors import DatasetError
from core.grammar.chunks import noun_phrases
from core.models.heads.head import MOST_STEPS, Size
from core.models.heads.words import UNKNOWN
from core.papers.compcap import CompCap, Tokens
from core.training.heads.material import Example, Material, one_of
from core.training.heads.objectives import Classroom, SideLesson
from core.training.heads.paper import CAPTIONS, DETECTION, Facts, Paper, Stage, Survey

_PHRASES, _CONNECTORS = 1500, 500
_PAPERS_PHRASES, _PAPERS_CONNECTORS = 3000, 1000
_CAPTIONS_OF_A_PHOTO = 3
_IGNORED = -100


class Parse(NamedTuple):
    tokens: Tokens
    spans: list[slice]

    def phrases(self) -> list[Tokens]:
        return [self.tokens[span] for span in self.spans]

    def connectors(self) -> list[Tokens]:
        return [self.tokens[left.stop : right.start] for left, right in pairwise(self.spans)]

    def stretch(self, first: int, last: int) -> Tokens:
        """From one noun phrase to another."""
        return self.tokens[self.spans[first].start : self.spans[last].stop]


def parses(material: Material) -> dict[int, list[Parse]]:
    """By photo."""

    def parse(tokens: Tokens) -> Parse:
        return Parse(tokens, noun_phrases([material.vocabulary.words[own] for own in tokens], material.tags(tokens)))

    return {own.photo: [parse(tuple(caption[:MOST_STEPS])) for caption in own.captions] for own in material.examples}


class ClassifyPhrases(SideLesson):
    head: CompCap

    def __init__(self, head: CompCap, room: Classroom) -> None:
        super().__init__(head, room)
        numbers = {phrase: number for number, phrase in enumerate(head.phrases)}
        self._used = {
            photo: [numbers[phrase] for parse in own for phrase in parse.phrases() if phrase in numbers]
            for photo, own in parses(room.training).items()
        }

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        whole = self.room.training.wholes_of(batch, self.head.device)
        odds = self.head.classifier(whole).float()
        used = torch.zeros_like(odds)
        for row, example in enumerate(batch):
            used[row, self._used[example.photo]] = 1
        return {"phrases": functional.binary_cross_entropy_with_logits(odds, used) * odds.shape[1]}


class Cut(NamedTuple):
    """A stretch of a caption, in two."""

    left: Tokens
    connector: int
    right: Tokens
    stray: Tokens
    """A phrase from elsewhere."""
    whole: Tokens
    part: Tokens


class Compose(SideLesson):
    """True neighbours have their connector. Swapped, repeated and stray phrases have none."""

    head: CompCap

    def __init__(self, head: CompCap, room: Classroom) -> None:
        super().__init__(head, room)
        self._numbers = {connector: number for number, connector in enumerate(head.connectors)}
        self._parses = parses(room.training)

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        cuts = [self._cut(own, one_of([own, one_of(batch)])) for own in batch for _ in range(_CAPTIONS_OF_A_PHOTO)]
        head, memory = self.head, self.remember(batch)
        lefts = head.as_left(memory, [phrase for own in cuts for phrase in (own.left, own.right)])
        rights = head.as_right(memory, [phrase for own in cuts for phrase in (own.right, own.left, own.stray)])
        pairs = lefts.unflatten(0, (-1, 2))[:, [0, 1, 0, 0]], rights.unflatten(0, (-1, 3))[:, [0, 1, 1, 2]]
        log_probs = head.connections(*pairs)
        connectors = torch.tensor([own.connector for own in cuts], device=head.device)
        odds = head.completeness(memory, [phrase for own in cuts for phrase in (own.whole, own.part)])
        return {
            "connectors": functional.nll_loss(log_probs[:, 0], connectors, reduction="sum") / len(cuts),
            "strangers": -log_probs[:, 1:, -1].mean(),
            "completeness": functional.binary_cross_entropy_with_logits(odds, odds.new_tensor([1, 0] * len(cuts))),
        }

    def _cut(self, example: Example, other: Example) -> Cut:
        parse = self._parses[example.photo][int(torch.multinomial(torch.tensor(example.odds), 1))]
        stray = one_of(one_of(self._parses[other.photo]).phrases() or [()])
        unfinished = parse.tokens[: one_of(range(len(parse.tokens) or 1))]
        if (count := len(parse.spans)) < 2:
            return Cut(unfinished, _IGNORED, (), stray, parse.tokens, unfinished)
        joint = one_of(range(count - 1))
        left, right = (
            parse.stretch(one_of(range(joint + 1)), joint),
            parse.stretch(joint + 1, one_of(range(joint + 1, count))),
        )
        connector = self._numbers.get(parse.connectors()[joint], _IGNORED)
        return Cut(left, connector, right, stray, parse.tokens, one_of([left, right, unfinished]))


def _facts(survey: Survey) -> Facts:
    by_photo, starts_word = parses(survey.material).values(), survey.material.vocabulary.starts_word
    phrases = Counter(own for found in by_photo for own in sorted({own for parse in found for own in parse.phrases()}))
    connectors = Counter(
        own for found in by_photo for parse in found for own in parse.connectors() if all(map(starts_word, own[:1]))
    )
    limits = (_PAPERS_PHRASES, _PAPERS_CONNECTORS) if survey.full_size else (_PHRASES, _CONNECTORS)
    kept, joints = (
        [own for own, _ in counts.most_common() if UNKNOWN not in own][:limit]
        for counts, limit in zip((phrases, connectors), limits, strict=True)
    )
    if not (kept and joints):
        raise DatasetError("compcap joins noun phrases, and no caption has two")
    shares = [round(phrases[own] / len(by_photo), 5) for own in kept]
    return {"phrases": [*map(list, kept)], "phrase_shares": shares, "connectors": [*map(list, joints)]}


COMPCAP = Paper(
    CompCap,
    Size(512, 512, 512),
    f"""\
It does not write from left to right. A classifier picks a pool of seven noun phrases. Two attentive LSTMs read an
ordered pair of phrases and predict the words that connect them, or that none do. The best pair is joined and goes
back into the pool, until a third LSTM finds the result a whole caption. A beam searches over the joins. A word's
probability is that of its phrase or connector, and its map is where the left LSTM looks as it reads the finished
caption. A guiding object or an opening becomes a phrase that has to be used.

Departures: noun phrases are found by model-labelled tags, not by a parser, and the small size knows the commonest
{_PHRASES:,}, with {_CONNECTORS} connectors. Phrases count as synonyms if they end in the same noun, and longer ones
get a bonus. The LSTMs have one level, the right one reads backwards, and the sum of their codes passes a ReLU.""",
    (
        Stage(ClassifyPhrases, replace(DETECTION.schedule, name="phrases")),
        Stage(Compose, replace(CAPTIONS.schedule, name="connections", length=None)),
    ),
    Size(hidden=128),
    _facts,
    options=("hold_out",),
)
