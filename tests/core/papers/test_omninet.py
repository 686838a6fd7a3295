"""OmniNet's proofs, its questions, and its temporal path on synthetic clips."""

from dataclasses import replace

import numpy as np
import torch

from core.models.heads.parts import CELLS
from core.papers.omninet import LINKS, SPATIAL
from core.papers.omninet_tasks import questions, tagging
from tests.core.papers import world
from tests.core.papers.world import DOG, chances, look, photo, room, untrained, views

SPOKEN = DOG, torch.ones_like(DOG, dtype=torch.bool)


def test_a_tagging_update_changes_the_captions_through_the_core():
    head = untrained("omninet")
    before = chances(head, look(head, photo()))
    torch.nn.functional.cross_entropy(*tagging(head, room().training, [DOG[0, :-1].tolist()])).backward()
    torch.optim.SGD(head.decoder.parameters(), 0.5).step()
    assert not torch.allclose(before, chances(head, look(head, photo())), atol=1e-4)


def test_text_joins_the_temporal_cache_alone():
    head = untrained("omninet")
    text, clip = head.hear(*SPOKEN), head.see([views(head, photo())] * 3)
    assert SPATIAL not in head.caches(text)
    both = head.caches(text, clip)
    assert (both[CELLS].shape[1], both[SPATIAL].shape[1]) == (7 + 3, 3 * 49)
    assert both[LINKS][0].tolist() == [7] * 49 + [8] * 49 + [9] * 49


def test_a_frame_with_no_temporal_attention_gives_its_cells_no_weight():
    head = untrained("omninet")
    memory = head.decoder.remember(head.caches(head.see([views(head, photo(seed=own)) for own in range(3)])))
    _, weights = head.decoder.crosses[0].in_space(world.word(head)[None], memory, torch.tensor([0.5, 0, 0.5]))
    assert (weights.view(-1, 3, 49) > 0).all(dim=2).all(dim=0).tolist() == [True, False, True]
    assert not weights[..., 49:98].any()


def test_it_learns_which_of_two_frames_came_first():
    head, dice = untrained("omninet"), np.random.default_rng(0)
    optimiser = torch.optim.Adam(head.parameters(), 0.005)

    def clips():
        first = dice.integers(2, size=16)
        frames = [[photo(("dog", "cat")[own], seed=dice.integers(999)) for own in side] for side in (first, 1 - first)]
        return head.answer(head.see([views(head, *frame) for frame in frames])), torch.tensor(first)

    for _ in range(80):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(*clips()).backward()
        optimiser.step()
    odds, first = clips()
    assert torch.equal(odds.argmax(dim=1), first)


def test_questions_are_true_of_the_boxes_and_need_every_object_boxed():
    material = world.material(20)
    asked = [question for own in questions(material).values() for question in own]
    assert {question.answer for question in asked} == {"yes", "no", "one"}
    for number, tokens, answer in asked:
        assert (material.vocabulary.words[tokens[-1]] in material.samples[number].boxes) == (answer != "no")
    assert not questions(replace(material, samples=[replace(own, fully_boxed=False) for own in material.samples]))
