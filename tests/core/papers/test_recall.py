"""The proofs of Show, Recall, and Tell."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from core import Decoding, load
from core.models.heads.head import GATE, RECALLED
from core.papers.recall import LearnCaptions, Recall, RewardCopying
from core.papers.recall_index import index_facts
from core.training.heads.material import Material
from core.training.heads.paper import Survey
from tests.core.papers import world
from tests.core.papers.world import DOG, chances, look, photo, room, token, tokens_of, untrained


def recalling(head, caption):
    return look(head, photo()) | head.recollect(tokens_of(caption)[None])


def test_an_open_switch_puts_all_mass_on_the_recalled_words():
    head = untrained("recall")
    head.switch.bias.data[:] = 100
    memory = recalling(head, "a cat on a cat")
    found = chances(head, memory).detach()
    assert found[:, [*map(token, ("a", "cat", "on"))]].sum(dim=1) == pytest.approx(1, abs=1e-5)
    assert found.sum(dim=1) == pytest.approx(1, abs=1e-5)
    assert head.explain(memory, DOG)[GATE][0, :4].tolist() == pytest.approx([1, 0, 0, 1], abs=1e-5)


def test_behind_a_shut_switch_the_recalled_words_still_guide():
    head = untrained("recall")
    head.switch.bias.data[:] = -100
    assert not torch.allclose(
        chances(head, recalling(head, "a cat")), chances(head, recalling(head, "the snow")), atol=1e-4
    )


@pytest.mark.parametrize("objective", [LearnCaptions, RewardCopying])
def test_in_training_a_photo_never_recalls_its_own_captions(objective):
    samples = [
        replace(own, captions=(animal,) * 2)
        for own, animal in zip(room().training.samples, world.ANIMALS, strict=False)
    ]
    material = Material(samples, room().training.views[:4], world.BASIS.vocabulary)
    head = Recall(world.BASIS.with_facts(index_facts(Survey(material, (), True))), world.SIZE)
    memory = objective(head, replace(room(), training=material)).remember(material.examples)
    for recalled, animal in zip(memory[RECALLED], world.ANIMALS, strict=True):
        assert len(recalled) == 5
        assert set(material.texts(recalled)) <= set(world.ANIMALS) - {animal}


def test_a_sample_has_to_beat_the_greedy_caption_and_one_that_cannot_copy():
    head = untrained("recall")
    head.switch.bias.data[:] = 100
    objective = RewardCopying(head, replace(room(), reward=lambda texts, _: np.array([9, 9, 9, 1, 5])))
    memory = recalling(head, "cat")
    greedy, unaided = (set(room().training.texts(own)[0].split()) for own in objective.baselines(memory, 1))
    assert greedy == {"cat"} != unaided
    assert objective.attempts(memory, room().training.samples[:1])[1].tolist() == [[6, 6, 6]]


def test_the_shipped_model_copies_and_editing_what_it_recalls_changes_its_caption(examples):
    captioner = load("recall", "cpu")
    order = captioner.order(examples["photographer"])
    (own,), memory = captioner.write_together([order]), captioner.remember([order])
    copied = {word.text.lower() for word in own.words if word.gate > 0.5}
    assert set() < copied <= set(" ".join(own.recalled).split())

    other = "a woman in a red dress is sitting on a bench"
    edited = memory | captioner.head.recollect(torch.tensor([[captioner.vocabulary.encode(other)]]))
    (caption,) = captioner.write_from(edited, [order], Decoding())
    assert caption.recalled == (other,)
    assert set(caption.text.split()) & set(other.split()) - set(own.text.split())
