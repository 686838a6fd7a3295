"""The proofs of SCAN and its distillation, and the measures of localisation."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn import functional

from core import Caption, Word
from core.box import Box
from core.datasets import Sample
from core.datasets.lexicon import Lexicon
from core.metrics.localisation import Localisation
from core.models.heads.head import PLACE
from core.papers import pos_scan
from core.papers.pos_scan import Distil, LookInBoxes, RewardMatches
from core.papers.scan import align, nouns, similarity
from tests.core.papers import world
from tests.core.papers.world import look, photo, room, teach, tokens_of, untrained

LEFT, RIGHT = Box(0, 0, 0.5, 1), Box(0.5, 0, 1, 1)


def test_scan_is_the_papers_formula_and_pos_scan_counts_only_nouns():
    torch.manual_seed(0)
    regions, words = (functional.normalize(torch.randn(count, 8), dim=1) for count in (5, 4))
    weights = (9 * functional.normalize((words @ regions.T).relu(), dim=0)).softmax(dim=1)
    relevance = functional.cosine_similarity(words, weights @ regions)
    padded = torch.cat([regions, words[:1]])[None], torch.tensor([[True] * 5 + [False]]), words[None, None]
    assert torch.allclose(align(*padded)[0][0, 0, :, :5], weights, atol=1e-4)
    counted = nouns(tokens_of("a dog on grass")[:, :4], room().training)
    assert similarity(*padded, counted[None]).item() == pytest.approx(relevance[[1, 3]].mean().item(), abs=1e-4)


def test_only_the_teachers_nouns_matter_and_it_gets_no_gradient():
    objective = Distil(untrained("pos-scan"), room())
    teaching = objective.teaching

    def loss(*disturbed):
        def teach_badly(*arguments):
            attention = teaching(*arguments)
            attention[:, disturbed] = attention[:, disturbed].flip(2)
            return attention

        objective.teaching = teach_badly
        torch.manual_seed(0)
        return sum(objective(room().training.examples[:4]).values())

    assert loss(0) == loss(2, 3, 4) != loss(world.ANIMAL_STEP)
    loss(0).backward()
    assert all(weight.grad is None for weight in objective.head.teacher.parameters())


def accuracy(head):
    unseen = world.material(100, seed=1)
    places = head.unroll(head.remember(unseen.views), tokens_of(*(own.captions[0] for own in unseen.samples)))[PLACE]
    return (places[:, world.ANIMAL_STEP].numpy() == unseen.views["detected"][..., 1].argmax(axis=1)).mean()


def test_distillation_teaches_where_to_look_and_a_shuffled_teacher_does_not(monkeypatch):
    monkeypatch.setattr(pos_scan, "SURENESS_WEIGHT", 0)  # or the detector would give the place away
    matching, distilling = world.paper("pos-scan").stages
    start, plain = teach(untrained("pos-scan"), [matching], room(), epochs=4), untrained("up-down")
    assert all(torch.equal(own, start.state_dict()[name]) for name, own in plain.state_dict().items())
    plain = accuracy(teach(plain, world.paper("up-down").stages, room(), epochs=2))
    taught = accuracy(teach(deepcopy(start), [distilling], room(), epochs=2))
    teaching = Distil.teaching
    monkeypatch.setattr(Distil, "teaching", lambda *given: teaching(*given).roll(1, dims=2))
    shuffled = accuracy(teach(deepcopy(start), [distilling], room(), epochs=2))
    assert taught > plain + 0.1
    assert shuffled <= plain


def test_supervision_is_on_the_regions_that_overlap_the_words_box():
    (example,) = batch = room().training.examples[:1]
    right = LookInBoxes(untrained("up-down"), room()).right_regions(batch, torch.tensor(example.captions))
    place = room().training.views["detected"][0, :, 1].argmax()
    assert right.nonzero().tolist() == [[0, world.ANIMAL_STEP, place], [1, world.ANIMAL_STEP, place]]


def test_the_reward_adds_plain_scans_score():
    head, tokens = untrained("pos-scan-scst"), tokens_of("a dog runs")
    objective = RewardMatches(head, replace(room(), reward=lambda captions, _: np.array([3])))
    memory = look(head, photo())
    relevance = align(*head.matched(head.critic, memory, tokens))[1][0, 0, :3].mean().item()
    assert objective.earned(memory, tokens, room().training.samples[:1])[0] == pytest.approx([3 + relevance])


def said(**boxes):
    return Caption(tuple(Word(word, box=box) for word, box in boxes.items()))


@pytest.fixture
def measure():
    lexicon = Lexicon({name: name for name in ("dog", "dogs", "ball")})
    photos = [
        ("a dog", {"dog": [LEFT]}),
        ("dogs and a ball", {"dogs": [LEFT], "ball": [RIGHT]}),
        ("a dog, a ball", {"dog": [LEFT]}),
    ]
    return Localisation([Sample(0, Path(), (caption,), boxes, lexicon) for caption, boxes in photos])


def test_attention_accuracy_is_a_mean_over_classes(measure):
    led = [[said(dog=LEFT)], [said(dogs=RIGHT, ball=RIGHT)], [said(dog=Box(0, 0, 0.25, 1), ball=LEFT)]]
    assert measure.attention_accuracy(led).overall == pytest.approx((1 / 3 + 1) / 2)


def test_a_box_off_its_object_lowers_both_f1s_and_an_invention_only_f1_all(measure):
    def f1s(first, third):
        return [own.overall for own in measure.f1([first, said(dog=LEFT, ball=RIGHT), third]).values()]

    assert f1s(said(dog=LEFT), said(dog=LEFT)) == f1s(said(dog=LEFT), said(dog=LEFT, ball=LEFT)) == [1, 1]
    assert f1s(said(dog=RIGHT), said(dog=LEFT)) == pytest.approx([5 / 6, 5 / 6])
    assert f1s(said(dog=LEFT, ball=RIGHT), said(dog=LEFT)) == pytest.approx([2 * 0.75 / 1.75, 1])
