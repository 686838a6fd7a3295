"""SemStyle (Mathews et al., 2018): from the photo to terms that have no style, and from those to a styled sentence."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.controls import Steering
from core.grammar.forms import lemma
from core.models.heads.basis import Basis
from core.models.heads.head import (
    CONCEPT,
    CONCEPT_CHANCES,
    CONCEPTS,
    FEATURES,
    STYLE,
    Head,
    Memory,
    Size,
    State,
    Trace,
    at,
    padded,
)
from core.models.heads.parts import Attention, WholePhoto, by_photo, read_padded
from core.models.heads.views import WHOLE
from core.models.heads.words import END, RESERVED, UNKNOWN
from core.training.heads.material import Example, Material, ended, padded_captions, padded_in_style, unpadded
from core.training.heads.objectives import Classroom, SideLesson
from core.training.heads.paper import CAPTIONS, STYLES, Facts, Paper, Stage, Survey
from core.training.heads.sampling import write_freely
from core.training.heads.styles import style_facts

TERMS, _SUMMARY = "terms", "summary"
_TERM_TAGS = {"NOUN": "NOUN", "PROPN": "NOUN", "VERB": "VERB", "ADJ": "ADJ", "NUM": "NUM"}
_MOST_TERMS, _STYLED_ODDS = 1200, 2
_FACTUAL_OF_A_PHOTO, _SHARE_CUT_SHORT = 2, 0.7


class TermGenerator(Head):
    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size)
        self.photo, self.gru = WholePhoto(basis, size.hidden), nn.GRUCell(size.width, size.hidden)

    def begin(self, memory: Memory) -> State:
        return (self.photo(memory[WHOLE]).tanh(),)

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        hidden = self.gru(word, state[0])
        return (hidden,), {FEATURES: hidden}


class SemStyle(Head):
    """Itself the language generator, which never sees the photo."""

    def __init__(self, basis: Basis, size: Size) -> None:
        super().__init__(basis, size, features=size.hidden + size.width)
        # A term has the embedding of its commonest form.
        forms = [END, UNKNOWN, *(basis.vocabulary.encode(form)[0] for form in basis.facts["terms"].values())]
        self.forms = nn.Buffer(torch.tensor(forms), persistent=False)
        self.term_tokens = {term: token for token, term in enumerate(basis.facts["terms"], len(RESERVED))}
        terms = basis.with_words([*self.term_tokens], basis.embeddings[forms], basis.word_odds[forms])
        self.generator = TermGenerator(terms, size)
        self.style_tokens = nn.Embedding(len(self.styles), size.width)
        self.encoder = nn.GRU(size.width, size.width // 2, bidirectional=True)
        self.first_state, self.decoder = nn.Linear(size.width, size.hidden), nn.GRUCell(size.width, size.hidden)
        self.attention = Attention(size.width, size.hidden, size.attention)

    def look(self, views: Memory) -> Memory:
        with torch.no_grad():
            terms = write_freely(self.generator, views, len(views[WHOLE]))
            every = torch.ones_like(terms, dtype=torch.bool)
            log_probs = self.generator.true_log_probs(at(self.generator.unroll(views, terms), every), terms[every])
        factual = torch.full((len(terms),), len(self.styles) - 1, device=self.device)
        return views | self.encode(terms, factual) | {CONCEPT_CHANCES: log_probs.exp().view_as(terms)}

    def steer(self, memory: Memory, ways: Sequence[Steering]) -> Memory:
        return memory | self.encode(memory[TERMS], super().steer(memory, ways)[STYLE])

    def encode(self, terms: Tensor, styles: Tensor) -> Memory:
        """Padded terms, each row of which is followed by its style's token."""
        words = functional.pad(self.forms[terms], (0, 1), value=END)
        places, lengths = torch.arange(words.shape[1], device=self.device), (words != END).sum(dim=1, keepdim=True)
        embedded = self.embed(words)
        inputs = embedded.where((places != lengths)[..., None], self.style_tokens(styles)[:, None])
        read, last = read_padded(self.encoder, inputs, places <= lengths)
        cells = self.attention.remember(read + inputs, places <= lengths)
        return cells | {TERMS: terms, CONCEPTS: words[:, :-1], _SUMMARY: torch.cat([*last], dim=1)}

    def begin(self, memory: Memory) -> State:
        return (self.first_state(memory[_SUMMARY]).tanh(),)

    def step(self, memory: Memory, state: State, word: Tensor) -> tuple[State, Trace]:
        hidden = self.decoder(word, state[0])
        context, weights = self.attention(memory, hidden)
        terms = functional.pad(memory[CONCEPTS], (0, 1), value=END)
        leading = terms.gather(1, by_photo(weights.argmax(dim=1), len(terms))).flatten()
        return (hidden,), {FEATURES: torch.cat([hidden, context], dim=1), CONCEPT: leading}

    def terms_of(self, caption: Sequence[int], material: Material) -> list[int]:
        return [self.term_tokens[term] for term, _ in _terms(caption, material) if term in self.term_tokens]


class Sentence(NamedTuple):
    style: int
    caption: list[int]

    def length(self) -> int:
        return len(self.caption)


class GenerateTerms(SideLesson):
    head: SemStyle

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        generator, material = self.head.generator, self.room.training
        captions = unpadded(padded_captions(batch, generator.device)[0])
        terms, real = padded(
            [ended(self.head.terms_of(own, material)) if own else [] for own in captions], generator.device
        )
        trace = generator.unroll(generator.remember(material.views_of(batch)), terms)
        return {"terms": -generator.true_log_probs(at(trace, real), terms[real]).sum() / real.sum().clamp(min=1)}


class GenerateLanguage(SideLesson):
    head: SemStyle

    def forward(self, batch: Sequence[Sentence]) -> dict[str, Tensor]:
        head, rows = self.head, []
        for (style, caption), (luck, share) in zip(batch, torch.rand(len(batch), 2).tolist(), strict=True):
            terms = head.terms_of(caption, self.room.training)
            # A styled caption says more than the photo shows, so some of its last terms are left for the style to add.
            is_cut = style < len(head.styles) - 1 and luck < _SHARE_CUT_SHORT
            rows.append(terms[: max(2, round((0.5 + share / 2) * len(terms)))] if is_cut else terms)
        styles, tokens, real = padded_in_style(batch, head.device)
        return self.losses(head.unroll(head.encode(padded(rows, head.device)[0], styles), tokens), tokens, real)


def sentences(room: Classroom) -> list[Sentence]:
    factual, dice = 1 + max(example.style for example in room.styled), random.Random(0)
    plain = (dice.sample(own.captions, min(len(own.captions), _FACTUAL_OF_A_PHOTO)) for own in room.training.labelled)
    return [Sentence(factual, caption) for caption in chain(*plain)] + [
        Sentence(own.style, own.caption) for own in room.styled
    ]


def _terms(caption: Sequence[int], material: Material) -> list[tuple[str, str]]:
    """Each content word's lemma and tag, with the word."""
    tagged = [(token, _TERM_TAGS.get(tag)) for token, tag in zip(caption, material.tags(caption), strict=True)]
    words = [(material.vocabulary.words[token], tag) for token, tag in tagged if tag and token != UNKNOWN]
    return [(f"{lemma(word, tag)}/{tag}", word) for word, tag in words]


def _facts(survey: Survey) -> Facts:
    """The commonest terms of factual captions, less those that a style is much fonder of."""
    material = survey.material
    captions = [caption for example in material.examples for caption in example.captions]
    forms = Counter(pair for caption in captions for pair in _terms(caption, material))
    plain = Counter(term for term, _ in forms.elements())
    styled = Counter(
        term for row in survey.styled for term, _ in _terms(material.vocabulary.encode(row.caption), material)
    )
    most = _STYLED_ODDS * len(survey.styled) / len(captions)
    kept = [term for term, uses in plain.most_common() if styled[term] <= most * uses + 1][:_MOST_TERMS]
    commonest = {term: word for (term, word), _ in reversed(forms.most_common())}
    return style_facts(survey) | {"terms": {term: commonest[term] for term in kept}}


SEMSTYLE = Paper(
    SemStyle,
    Size(512, 512, 512),
    f"""\
A GRU writes terms from the photo: the lemmas and tags of a caption's content words, in order. A second model, which
learns from text alone, reads the terms and a style token and attends to them as it writes the sentence. Nothing else
of the photo reaches it. The caption shows the terms, and each word the one that it attended to most.

Departures: lemmas stand in for FrameNet's frames, and styled captions for romance novels. The terms are the
{_MOST_TERMS:,} commonest that no style favours, and they are decoded greedily. In training, a styled sentence often
loses its last terms.""",
    stages=(
        Stage(GenerateTerms, replace(CAPTIONS.schedule, name="terms")),
        Stage(
            GenerateLanguage,
            replace(
                STYLES, name="sentences", batch_size=96, learning_rate=4e-3, length=Sentence.length, fewest_steps=600
            ),
            sentences,
        ),
    ),
    facts=_facts,
)
