"""Image paragraphs (Krause et al., 2017): one RNN plans the sentences, and another writes each."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from core.datasets import Sample
from core.datasets.texts import read_corpus
from core.metrics.cider import consensus
from core.models.heads.basis import Basis
from core.models.heads.head import FEATURES, Head, Memory, Size, State, Trace
from core.models.heads.parts import PhotoRegions, present_regions
from core.models.heads.views import REGIONS
from core.models.heads.words import caption_words
from core.training.heads.material import Example, padded_texts
from core.training.heads.objectives import SideLesson
from core.training.heads.paper import CAPTIONS, TEXTS, Paper, Stage, texts
from core.training.heads.sources import Sources
from core.training.job import TrainingJob

POOLED, TOPIC = "pooled", "topic"
MOST_SENTENCES, STOP_WEIGHT, NEW_WORDS = 6, 5, 3
_SENTENCE_END = re.compile(r"(?<=[a-z]{3}[.!?])\s+|(?<=[.!?])\s+(?=(?:An?|The|There|It|He|She|They) )|(?<=。)")


class Paragraph(Head):
    """As a head it is the word RNN, and each row of its memory is one sentence's `TOPIC`."""

    views = (REGIONS,)

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.regions, self.sentence_rnn = PhotoRegions(basis, size.hidden), nn.LSTMCell(size.hidden, size.hidden)
        self.stop = nn.Linear(size.hidden, 1)
        self.topic = nn.Sequential(
            nn.Linear(size.hidden, size.hidden), nn.ReLU(), nn.Linear(size.hidden, size.width), nn.LayerNorm(size.width)
        )
        self.lower, self.upper = nn.LSTMCell(size.width, size.hidden), nn.LSTMCell(size.hidden, size.hidden)

    def look(self, views: Memory) -> Memory:
        return {POOLED: self.regions(views).masked_fill(~present_regions(views)[..., None], -torch.inf).amax(dim=1)}

    def plan(self, memory: Memory) -> tuple[Tensor, Tensor]:
        """[photos, sentences, ...]: each one's topic, and the log-odds that it is the last."""
        states = [self.sentence_rnn(memory[POOLED])]
        while len(states) < MOST_SENTENCES:
            states.append(self.sentence_rnn(memory[POOLED], states[-1]))
        hidden = torch.stack([own for own, _ in states], dim=1)
        return self.topic(hidden), self.stop(hidden)[..., 0].float()

    def begin(self, memory: Memory) -> State:
        lower = self.lower(memory[TOPIC])
        return *lower, *self.upper(lower[0]), memory[TOPIC]

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        lower = self.lower(word + (topic := state[4]), state[:2])
        upper = self.upper(lower[0], state[2:4])
        return (*lower, *upper, topic), {FEATURES: lower[0] + upper[0]}


class ReadProse(SideLesson):
    """The word RNN alone, with no topic."""

    head: Paragraph

    def forward(self, batch: Sequence[list[int]]) -> dict[str, Tensor]:
        blank = torch.zeros(1, self.head.lower.input_size, device=self.head.device)
        return self.text_losses({TOPIC: blank}, padded_texts(batch, blank.device))


class WriteParagraphs(SideLesson):
    """An example's captions are its sentences, in order."""

    head: Paragraph

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        topics, stops = self.head.plan(self.remember(batch))
        tokens = padded_texts([sentence for own in batch for sentence in own.captions], topics.device)
        counts = torch.tensor([[len(own.captions)] for own in batch], device=topics.device)
        places = torch.arange(1, MOST_SENTENCES + 1, device=topics.device)
        present, last = places <= counts, (places == counts).float()
        stopping = functional.binary_cross_entropy_with_logits(stops[present], last[present], reduction="sum")
        words = self.text_losses({TOPIC: topics[present]}, tokens)
        return words | {"stop": STOP_WEIGHT * stopping / (tokens.count_nonzero() + len(tokens))}


def paragraphs(job: TrainingJob) -> Sources:
    prose = [sentence for text in read_corpus(job.text) for sentence in sentences_of(text)]
    dev = [replace(own, captions=(" ".join(own.captions),)) for own in as_paragraphs(job.dev_samples)]
    note = f"Its word RNN first read {len(prose):,} sentences." * bool(prose)
    return Sources(as_paragraphs(job.samples), dev, job.data[0], prose, note=note)


def sentences_of(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if caption_words(sentence)]


def as_paragraphs(samples: Sequence[Sample]) -> list[Sample]:
    """Each one's captions become the sentences of its paragraph."""
    agreement = consensus([own.captions for own in samples]) if len(samples) > 1 else [np.zeros(1)] * len(samples)
    return [replace(own, captions=_sentences(own.captions, odds)) for own, odds in zip(samples, agreement, strict=True)]


def _sentences(captions: Sequence[str], agreement: np.ndarray) -> tuple[str, ...]:
    """Where they are paragraphs already, the first. Else the most typical caption, and those that add to it."""
    if all(len(sentences_of(caption)) > 1 for caption in captions):
        return tuple(sentences_of(captions[0])[:MOST_SENTENCES])
    chosen = [captions[int(agreement.argmax())]]
    for caption in sorted(captions, key=len):
        if len(set(caption_words(caption)).difference(*map(caption_words, chosen))) >= NEW_WORDS:
            chosen.append(caption)
    return tuple(chosen[:MOST_SENTENCES])


PARAGRAPH = Paper(
    Paragraph,
    Size(512, 1024),
    f"""\
Regions are pooled by their maximum. From that, a sentence RNN makes a topic for each sentence and the chance that it is
the last, up to {MOST_SENTENCES}. A two-layer word RNN starts afresh from each topic.

It reads the paper's Visual Genome paragraphs, but their photos were not at hand. The shipped weights learn paragraphs
that are built from a photo's captions: the most typical one, and then, shortest first, each that adds {NEW_WORDS} new
words. So they describe one scene in several ways, and do not tour it. The scores are against such paragraphs. The word
RNN first reads the text of the paper's paragraphs (Krause et al., 2017).

Departures: the regions are DETR's, each with the whole photo added, and not DenseCap's. The topic is also added to
every word, and words are read from both layers. The search repeats no three words in a row anywhere in the paragraph
(Melas-Kyriazi et al., 2018).""",
    (Stage(ReadProse, TEXTS, texts), Stage(WriteParagraphs, replace(CAPTIONS.schedule, name="paragraphs", epochs=8))),
    options=("hold_out", "text"),
    sources=paragraphs,
)
