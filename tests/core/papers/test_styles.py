"""The proofs of the four style models."""

from copy import deepcopy
from dataclasses import replace
from functools import cache

import pytest
import torch

from core.datasets.styled import StyledCaption
from core.models.heads.head import FEATURES, GATE, at
from core.papers.senticap import SWITCH
from core.papers.style_factual import LearnAdaptively
from core.papers.stylenet import TwoTasks
from core.training.heads.styles import styled_examples
from tests.core.papers import world
from tests.core.papers.world import chances, greedy, in_style, look, photo, room, teach, tokens_of, untrained

HAPPY = "a happy dog runs on the grass"
PHOTOS = [photo(animal) for animal in world.ANIMALS]


@cache
def before_and_after(name):
    """The head when it is factual, and when it has learned the styles."""
    factual, styling = world.paper(name).stages
    samples = list(room().training.samples)
    for number, mood in enumerate([*world.MOODS.values()] * 8):  # a few factual captions have the words too
        samples[number] = replace(samples[number], captions=(f"a {mood}{samples[number].captions[0][1:]}",))
    before = teach(
        untrained(name), [factual], replace(room(), training=replace(room().training, samples=samples)), epochs=5
    )
    return before, teach(deepcopy(before), [styling], room(), epochs=6)


@pytest.mark.parametrize("name", ["senticap", "style-factual"])
def test_the_factual_style_is_the_factual_model_exactly(name):
    before, after = before_and_after(name)
    factual = chances(before, look(before, photo()))
    assert torch.allclose(chances(after, in_style(after, "factual", photo())), factual, atol=1e-6)
    assert not torch.allclose(chances(after, in_style(after, "positive", photo())), factual, atol=0.1)


@pytest.mark.parametrize("name", ["senticap", "stylenet", "style-factual", "semstyle"])
def test_a_style_brings_its_words_and_the_animal_survives(name):
    _, head = before_and_after(name)
    for style, mood in world.MOODS.items():
        styled, factual = (
            chances(head, in_style(head, own, photo()))[1, world.token(mood)] for own in (style, "factual")
        )
        assert styled > max(0.1, 4 * factual)
        captions = greedy(head, in_style(head, style, *PHOTOS))
        assert sum(animal in own.split() for animal, own in zip(world.ANIMALS, captions, strict=True)) >= 3


def test_senticap_mixes_probabilities_and_switches_at_the_sentimental_word():
    _, head = before_and_after("senticap")
    trace = at(head.unroll(in_style(head, "positive", photo()), tokens_of(HAPPY)), 0)
    shut, half, opened = (head.log_probs(trace | {SWITCH: trace[SWITCH] * 0 + odds}).exp() for odds in (-99, 0, 99))
    assert torch.allclose(half, (shut + opened) / 2, atol=1e-6)
    assert trace[GATE][1] > max(0.5, trace[GATE][2:].max())


def test_stylenets_language_task_takes_no_photo_and_moves_no_other_styles_matrix():
    head = deepcopy(before_and_after("stylenet")[1])
    objective = TwoTasks(head, replace(room(), training=None))
    before = [factor.clone() for factor in head.factors]
    objective.language_loss(room().styled[-16:]).backward()
    torch.optim.AdamW(head.parameters()).step()
    assert [*map(torch.equal, before, head.factors, strict=True)] == [True, False, True]
    head.factors[1].data.copy_(head.factors[2])
    assert torch.equal(*(chances(head, in_style(head, style, photo())) for style in ("negative", "factual")))


def test_semstyles_terms_are_all_that_it_knows_of_the_photo():
    _, head = before_and_after("semstyle")
    first, second = (in_style(head, "positive", photo(seed=seed)) for seed in (1, 2))
    assert torch.equal(first["terms"], second["terms"])
    assert torch.equal(chances(head, first), chances(head, second))
    typed = torch.tensor([[head.term_tokens[term] for term in ("cow/NOUN", "run/VERB", "snow/NOUN")]])
    memory = head.encode(typed, torch.tensor([1])) | {"whole": torch.zeros(1, 0)}
    assert greedy(head, memory) == ["a sad cow runs on the snow"]
    assert not any("happy" in term for term in head.term_tokens)


def test_style_factual_blends_inside_one_cell_and_trusts_the_caption_at_styled_words():
    _, head = before_and_after("style-factual")
    memory, tokens = in_style(head, "positive", photo()), tokens_of(HAPPY)
    trace = at(head.unroll(memory, tokens), 0)
    assert torch.equal(head.log_probs(trace), head.log_probs({FEATURES: trace[FEATURES]}))
    assert not torch.allclose(trace[FEATURES], head.unroll(look(head, photo()), tokens)[FEATURES][0], atol=0.1)
    assert trace[GATE].std() > 1e-3
    objective = LearnAdaptively(deepcopy(head), room())
    objective.head = head
    *_, agreement = objective.compare(memory, tokens, tokens >= 0)
    assert agreement[1] < 0.5 < agreement[2:].mean()


def test_a_styled_caption_without_a_photo_borrows_one_of_its_subject():
    material = room().training
    rows = [StyledCaption("positive", "a happy cow on sand"), StyledCaption("positive", "a cow", "3.jpg")]
    borrower, owner = styled_examples(rows, ["positive"], material)
    assert material.samples[borrower.photo].captions[0] == "a cow runs on the sand"
    assert owner.photo == 3
